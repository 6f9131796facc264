"""Smoothing a view over each sample's neighbours, as given by ``coords`` or ``graph``."""
