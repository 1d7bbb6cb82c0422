"""Findings as xAPI statements, for a learning record store."""
