"""The learned attackers. Only their settings load without PyTorch."""
