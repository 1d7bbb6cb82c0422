"""Samplers, belief propagation and local search, for components too large to solve exactly."""
