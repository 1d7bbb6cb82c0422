"""A model compiled once and evaluated on many rows of inputs."""
