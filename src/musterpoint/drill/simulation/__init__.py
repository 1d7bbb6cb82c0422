"""Simulated crews walking a scenario."""
