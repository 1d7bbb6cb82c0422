"""The instructor's debrief: findings on each person, and the page and table that show them."""
