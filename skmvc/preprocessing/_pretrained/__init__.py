"""Pretrained encoders for text and photos."""
