"""Situation awareness in offshore emergencies, on an exact Markov logic engine."""

__version__ = "0.1.0"
