"""From settings to jobs. Nothing here imports torch or pandas."""
