# `make run` and `make test` build .venv first. ARGS goes to the command: make run ARGS="--cores 1"
PYTHON ?= python3
# The newest Python that every dependency has wheels for, and the oldest that xstab allows.
# uv takes a version, which it finds or downloads, or the path of an interpreter.
NEWEST_PYTHON ?= 3.14
LOWEST_PYTHON ?= 3.11
BIN := .venv/bin
READY := .venv/.ready
RUN = $(BIN)/xstab run $(1) --cores all $(ARGS)

.PHONY: run resume paper rope prune test test-newest test-lowest lint bench reference docs

run: $(READY)
	$(call RUN,default)

# After `kill -9` or a power cut, the folder is still locked.
resume: $(READY)
	$(call RUN,default) --unlock
	$(call RUN,default)

paper: $(READY)
	$(call RUN,paper-tables paper-figures)

rope: $(READY)
	$(call RUN,rope)

prune: $(READY)
	$(BIN)/xstab run prune

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

test-newest: $(READY)
	$(BIN)/uv venv --clear --python $(NEWEST_PYTHON) .venv-newest
	$(BIN)/uv pip install --python .venv-newest --upgrade --editable ".[dev]"
	$(call TEST_IN,.venv-newest)

# Old libraries make calls that their own dependencies have since deprecated.
test-lowest: $(READY)
	$(BIN)/uv venv --clear --python $(LOWEST_PYTHON) .venv-lowest
	$(BIN)/python envs/lowest.py > .venv-lowest/pins.txt
	$(BIN)/uv pip install --python .venv-lowest --constraint .venv-lowest/pins.txt --editable ".[dev]"
	$(call TEST_IN,.venv-lowest,-W ignore::DeprecationWarning)

define TEST_IN
$(1)/bin/pytest --numprocesses 2 --dist loadfile --ignore tests/integration $(2) $(ARGS)
$(1)/bin/xstab run envs/small-study.yaml --directory $(1)/study
endef

lint: $(READY) docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

# DiCE asks for xgboost by a name that pip would write over the pinned xgboost-cpu.
bench: $(READY)
	$(BIN)/pip install --quiet --no-deps dice-ml==0.12 raiutils==0.4.2
	$(BIN)/pip install --quiet --no-deps shapiq==1.4.1 sparse-transform==0.2.1 galois==0.4.13 colour==0.1.5
	$(BIN)/python benchmarks/run.py $(ARGS)

reference: $(READY)
	$(BIN)/python docs/reference.py

docs: $(READY)
	$(BIN)/mkdocs build

$(READY): pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "xstab needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement envs/requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
