"""Exact inference by junction tree, and best states by minimum cut."""
