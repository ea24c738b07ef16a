"""Reading tables, and turning them into the matrices that models and explainers take."""
