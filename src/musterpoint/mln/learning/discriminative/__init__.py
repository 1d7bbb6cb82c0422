"""Learning by conditional likelihood."""
