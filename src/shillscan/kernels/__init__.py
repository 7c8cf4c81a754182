"""Compiled loops. They release the GIL, so threads run them side by side."""
