"""A stability study's tables, findings, advice and figures."""
