"""The scan workflow."""
