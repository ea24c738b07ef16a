"""Section 3 of Meyer et al., measured: both sides of each bound."""
