"""Linear explanations, and their adversarial training."""
