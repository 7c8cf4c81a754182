"""The worst case against a model and a defence, and the breaking point."""
