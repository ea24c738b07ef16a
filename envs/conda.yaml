# The jobs' environment under `snakemake --sdm conda`. Snakemake itself runs outside it.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
