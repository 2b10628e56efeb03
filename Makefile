PYTHON ?= python3
BIN := .venv/bin

.PHONY: run example test test-postgres lint wheel-check docs pictures

run: .venv/.installed
	$(BIN)/whyforget serve $(STORE)

example: .venv/.installed-dev
	$(BIN)/python examples/agent_loop.py

test: .venv/.installed-dev
	$(BIN)/python tests/chromium.py
	$(BIN)/pytest -n auto --dist worksteal

test-postgres:
	.ci/with-postgres $(MAKE) test

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: | $(BIN)/python
	.ci/wheel-check $(BIN)/python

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
