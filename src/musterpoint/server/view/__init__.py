"""The live view: its page, and the data that the page draws."""
