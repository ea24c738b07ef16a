"""The audit of a model update: whose reasons change?

`from_models` or `from_tables` gathers `Evidence`. `conclusions` turns it into `Findings`, which
`sentences` puts into words and `Comparison` saves.
"""
