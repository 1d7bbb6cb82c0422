"""Learning a profile from a sheet, validating it, and judging each rule."""
