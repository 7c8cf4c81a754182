"""Running work on all cores, showing progress and storing results."""
