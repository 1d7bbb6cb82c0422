"""The open drills, and what each message does to them."""
