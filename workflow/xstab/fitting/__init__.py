"""What a study trains. Each kind's `fit` gives arrays to store, and its `load` their `Model`."""
