"""What each cluster is, and whether it is real."""

__all__: list[str] = []
