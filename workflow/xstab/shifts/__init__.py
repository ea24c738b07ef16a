"""How the data of an update differs from the data of the base model."""
