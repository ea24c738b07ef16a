"""A study of the user's own models, shifts and explainers: how each is called."""
