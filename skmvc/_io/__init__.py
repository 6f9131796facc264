"""Saving and loading fitted models."""

from .persistence import load, save

__all__ = ["load", "save"]
