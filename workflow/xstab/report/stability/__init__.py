"""A stability study's tables, findings, recommendation and figures."""
