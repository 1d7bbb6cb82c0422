"""Decks, scenarios, simulated drills and event logs."""
