"""The audit workflow."""
