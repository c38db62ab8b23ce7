PYTHON ?= python3
VENV ?= .venv
OUT ?= rendered
WORKERS ?= 3

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt

# Tests and benchmarks start the command thousands of times, which should not compile it each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: render quick test crds lint docs benchmark mutants
.NOTPARALLEL:

render: $(VENV)/.runtime
	$(BIN)/gpuplane render --out $(OUT)

# These tests write and delete many small files, which is quicker in memory. Some of the files are programs.
quick: export TMPDIR ?= $(shell grep -s ' /dev/shm ' /proc/mounts | grep -qv noexec && echo /dev/shm || echo /tmp)
quick: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --no-loadscope-reorder -m "not server and not slow" $(ARGS)

# Some tests mostly wait for servers, so even two cores keep three workers busy. tests/conftest.py deals them out.
test: lint
	$(BIN)/pytest --numprocesses $(WORKERS) --no-loadscope-reorder $(ARGS)

crds:
	$(PYTHON) -m tests.testbed.fetch

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.runtime
	$(BIN)/python -m tests.docs.generate

benchmark: $(VENV)/.runtime
	$(BIN)/python -m benchmarks $(ARGS)

mutants: $(VENV)/.dev
	$(BIN)/python -m tests.faults.mutants $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	  echo "gpuplane needs Python 3.11 or newer, and $(PYTHON) is $$($(PYTHON) -V 2>/dev/null || echo "not found, or older")." >&2; \
	  echo "Name another, such as: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; \
	  exit 1; }
	$(PYTHON) -m venv $(VENV)

# pip's isolated builds ignore --constraint, so the build backend is installed first.
$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --quiet hatchling editables
	$(INSTALL) --quiet --no-build-isolation --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.runtime
	$(INSTALL) --quiet --no-build-isolation --editable '.[dev]'
	@touch $@
