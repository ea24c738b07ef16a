"""The page of `advise`."""
