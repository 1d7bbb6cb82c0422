"""Errors, files, limits and workers, shared by every layer."""
