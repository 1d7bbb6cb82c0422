"""Exact inference by junction tree."""
