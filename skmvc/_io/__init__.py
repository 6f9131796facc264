"""Saving and loading fitted models, and writing any file safely."""

from .files import check_writable, write_files
from .persistence import load, save

__all__ = ["check_writable", "load", "save", "write_files"]
