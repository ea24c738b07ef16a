"""The versions of a model that were shipped, through time."""
