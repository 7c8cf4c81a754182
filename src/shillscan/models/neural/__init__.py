"""Training through PyTorch, on any device. Importing these modules needs the `neural` extra."""
