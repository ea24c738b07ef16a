"""A history in words, in figures and as a page."""
