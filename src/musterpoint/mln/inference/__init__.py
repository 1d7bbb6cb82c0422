"""Answers queries: grounds a problem, and gives each component the method that suits it."""
