"""Learning from labelled rows of a compiled model."""
