"""Tables, pages and statements made from results."""
