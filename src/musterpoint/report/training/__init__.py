"""What training found, for the terminal and as a page."""

from musterpoint.report.training.page import training_html, write_training_report
from musterpoint.report.training.text import format_training

__all__ = ["format_training", "training_html", "write_training_report"]
