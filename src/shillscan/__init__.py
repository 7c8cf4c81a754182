"""Find fake accounts in an interaction log, and audit a recommender's exposure to them."""
