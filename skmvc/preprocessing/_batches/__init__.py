"""Batch correction, and the mapping of new batches."""
