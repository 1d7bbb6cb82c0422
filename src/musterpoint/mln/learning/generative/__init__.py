"""Learning by pseudo-likelihood."""
