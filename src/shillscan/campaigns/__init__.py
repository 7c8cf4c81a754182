"""Choose a target and an audience, allocate fakes, add timing and inject."""
