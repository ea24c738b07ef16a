# `make docs` builds the manual into site/. A page outside `nav` or a broken link fails it.
site_name: xstab
strict: true
theme:
  name: mkdocs
  highlightjs: false # it would be fetched from the internet
exclude_docs: |
  reference.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start here: index.md
  - Your models:
      - compare.md
      - validation.md
      - advice.md
      - stabilise.md
      - honouring.md
      - history.md
      - pricing.md
      - scorecards.md
      - outcomes.md
  - Studies:
      - tutorial.md
      - rolling.md
      - extending.md
      - running.md
  - Papers:
      - method.md
      - reproduction.md
      - rope.md
  - Reference:
      - reference.md
      - models.md
      - config.md
      - tables.md
      - results.md
      - performance.md
      - developing.md
