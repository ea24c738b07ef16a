"""Trees back into the formats of their libraries."""
