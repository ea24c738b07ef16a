"""Tables as people save them. A file becomes a grid of cells; then each column gets a type."""

from xstab.data.reading.api import parse_dates, read_table

__all__ = ["parse_dates", "read_table"]
