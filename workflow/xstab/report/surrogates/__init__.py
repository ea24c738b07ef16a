"""A surrogate study's tables, findings and figures."""
