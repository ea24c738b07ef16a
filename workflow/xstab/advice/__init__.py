"""Plans: the least that a declined row must change to be approved."""
