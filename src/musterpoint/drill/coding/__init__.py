"""From a log to phases and cues, by the article's definitions."""
