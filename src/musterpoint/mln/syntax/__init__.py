"""Alchemy's model, evidence and query files, read and written."""
