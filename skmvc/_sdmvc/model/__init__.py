"""The fitted model as plain arrays, and what it predicts."""
