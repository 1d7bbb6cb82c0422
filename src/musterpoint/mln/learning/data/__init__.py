"""Training databases, as the worlds that both kinds of learning read."""
