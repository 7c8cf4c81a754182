"""Recommenders, and the metrics of their rankings."""
