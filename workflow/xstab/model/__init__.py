"""Fitting models, and showing any model to an explainer as rows in, one score out."""
