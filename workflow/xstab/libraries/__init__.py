"""Users' models: a `Library` record for each library, and the way from a model to a `Model`."""
