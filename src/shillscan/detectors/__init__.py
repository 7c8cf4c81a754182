"""Detectors: from a log to scores and reasons."""
