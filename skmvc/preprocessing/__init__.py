"""Turn raw views into components that can be clustered."""
