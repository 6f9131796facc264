"""One fit from start to end."""

from .fitting import fit_model

__all__ = ["fit_model"]
