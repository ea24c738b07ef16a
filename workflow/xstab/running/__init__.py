"""Running the workflow: starting Snakemake, starting its jobs, and saying how far they are."""
