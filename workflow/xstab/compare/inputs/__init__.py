"""From a caller's models, tables and files to two models that score one matrix."""
