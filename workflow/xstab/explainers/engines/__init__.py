"""The same explainers, computed by other libraries. Ours are tested against them."""
