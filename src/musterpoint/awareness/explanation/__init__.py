"""Which cues shaped each belief, as data and then as sentences."""
