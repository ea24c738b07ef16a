"""Validated settings. Nothing here imports torch or pandas, so the DAG builds at once."""
