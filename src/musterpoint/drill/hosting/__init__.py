"""Drills that a simulator runs: it owns time and movement, and we keep the crew and the log."""
