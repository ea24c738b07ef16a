# `make run` and `make test` build .venv first. ARGS goes to the command: make run ARGS="--cores 1"
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
SNAKEMAKE := $(BIN)/snakemake --cores all

.PHONY: run resume paper rope prune test lint bench

run: $(READY)
	$(SNAKEMAKE) $(ARGS)

# After `kill -9` or a power cut, the folder is still locked.
resume: $(READY)
	$(SNAKEMAKE) $(ARGS) --unlock
	$(SNAKEMAKE) $(ARGS)

paper: $(READY)
	$(SNAKEMAKE) --configfile studies/paper-tables.yaml studies/paper-figures.yaml $(ARGS)

rope: $(READY)
	$(SNAKEMAKE) --configfile studies/rope.yaml $(ARGS)

prune: $(READY)
	$(BIN)/xstab run prune

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

bench: $(READY)
	$(BIN)/python benchmarks/run.py $(ARGS)

$(READY): pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "xstab needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement envs/requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
