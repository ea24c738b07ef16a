"""`xstab.advise`: from a user's model and table to plans in their own words."""
