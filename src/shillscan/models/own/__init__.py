"""The user's own recommender: loading it, training it and checking what it returns."""
