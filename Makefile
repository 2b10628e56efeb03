PYTHON ?= python3
BIN := .venv/bin
# Each core has a worker, so BLAS gets no threads of its own. Polars keeps its own: they can reorder rows.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

.PHONY: run example test test-quick test-postgres lint wheel-check benchmark docs pictures

run: .venv/.installed
	$(BIN)/whyforget serve $(STORE)

example: .venv/.installed-dev
	$(BIN)/python examples/agent_loop.py

test: .venv/.installed-dev
	$(BIN)/python tests/chromium.py
	$(PYTEST)

test-quick: .venv/.installed-dev
	$(PYTEST) -m 'not (browser or postgres or cluster or slow)'

test-postgres:
	.ci/with-postgres $(MAKE) test

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: | $(BIN)/python
	.ci/wheel-check $(BIN)/python

benchmark: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(or $(RUN),--help)

docs: .venv/.installed-dev
	$(BIN)/python tests/release/reference.py

pictures: .venv/.installed-dev
	$(BIN)/python tests/chromium.py
	PYTHONPATH=tests $(BIN)/python tests/release/pictures.py $(ONLY)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "whyforget needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e '.[hybrid]'
	touch $@

.venv/.installed-dev: pyproject.toml engine/watch/pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]' -e engine/watch
	touch $@ .venv/.installed
