"""From formulas to weighted first-order clauses."""
