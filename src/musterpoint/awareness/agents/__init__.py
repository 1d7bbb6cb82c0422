"""Live agents: they perceive stimuli, reason with the awareness model and choose a station."""
