"""The experiments of the ROPE slides: simulated rows, known black boxes, and their scores."""
