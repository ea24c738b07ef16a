"""Tables as people save them. A file becomes a grid of cells; then each column gets a type."""

from xstab.data.reading.api import read_table
from xstab.data.reading.grid import NoSuchColumn

__all__ = ["NoSuchColumn", "read_table"]
