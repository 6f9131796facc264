"""Cluster numeric views by a consensus of several methods."""
