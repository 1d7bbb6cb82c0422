"""What a person in an emergency understands."""
