"""The ways to bring a model up to date with shifted data."""
