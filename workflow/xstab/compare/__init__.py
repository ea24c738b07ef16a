"""The audit of a model update: whose reasons change?

`from_models` (with `inputs` and `attribution`) or `from_tables` gathers `Evidence`. `conclusions`
turns it into a `Comparison`, which `sentences` and `page` put into words.
"""
