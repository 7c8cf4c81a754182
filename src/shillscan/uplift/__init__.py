"""Uplift curves, and the budget allocation that maximises their sum."""
