"""From clauses and evidence to a ground network."""
