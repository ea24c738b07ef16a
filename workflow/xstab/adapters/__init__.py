"""The one way in for a caller's model.

`recognise.take_in` says what a model is, as an `Intake`, with a module of `libraries` for each
library that needs one. `adapted.adapt` joins it to a table, and gives explainers a `Scorer`.
"""
