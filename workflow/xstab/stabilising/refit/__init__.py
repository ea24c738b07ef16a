"""New leaves, coefficients or weights that keep the old model's reasons."""
