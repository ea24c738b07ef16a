"""The audit of a model update: whose reasons change?

`from_models` or `from_tables` gathers `Evidence`, with an `Explained` for each model. `conclusions`
measures the `figures` on it, and gives the `Findings` that `text` puts into words. `result`
saves and loads them.
"""
