PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint

demo: .venv/base-installed
	$(BIN)/maskwire demo

test: .venv/dev-installed
	$(BIN)/python -m pytest

lint: .venv/dev-installed
	$(BIN)/ruff check . deploy/local-kafka
	$(BIN)/ruff format --check . deploy/local-kafka
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/base-installed
