"""The audit of a model update: whose reasons change?

`from_models` and `from_tables` gather `Evidence`, and `comparison` draws the conclusions.
"""
