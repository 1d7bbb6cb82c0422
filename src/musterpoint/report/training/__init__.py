"""What training found, for the terminal and as a page."""
