"""The audit of a model update: whose reasons change?

`gathering` makes `Evidence`, with an `Explained` for each model. `conclusions` measures the
`figures` on it, and gives the `Findings` that `text` puts into words. `result` stores them.
"""
