"""Weight learning."""
