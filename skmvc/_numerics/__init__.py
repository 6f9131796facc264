"""Numerical routines that several stages share."""
