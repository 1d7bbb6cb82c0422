"""Findings as xAPI statements, for a learning record store."""

from musterpoint.report.xapi.export import HOME, check_options, statements, write_statements
from musterpoint.report.xapi.key import Key

__all__ = ["HOME", "Key", "check_options", "statements", "write_statements"]
