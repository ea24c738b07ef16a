"""Explainers: a scorer and a matrix of rows in, a signed attribution for each cell out."""
