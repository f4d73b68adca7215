PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint bench chaos

demo: .venv/base-installed
	$(BIN)/maskwire demo $(DEMO_FLAGS)

test: .venv/dev-installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/dev-installed
	$(BIN)/ruff check . deploy/local-kafka
	$(BIN)/ruff format --check . deploy/local-kafka
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench-installed
	$(BIN)/python benchmarks/compare.py $(DATA) $(BENCH_FLAGS)

chaos: .venv/dev-installed
	$(BIN)/python tests/chaos/campaign.py $(CHAOS_FLAGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/base-installed

.venv/bench-installed: .venv/dev-installed
	$(INSTALL) '.[bench]'
	touch $@
