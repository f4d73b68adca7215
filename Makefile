PYTHON ?= python3
IMAGE = cpu
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-docker image-test lint bench chaos

demo: .venv/base-installed
	$(BIN)/maskwire demo $(DEMO_FLAGS)

test: .venv/dev-installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

test-docker: .venv/dev-installed
	deploy/test-compose kafka $(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/kafka tests/stream tests/service

image-test: .venv/dev-installed
	MASKWIRE_TEST_IMAGE=$(IMAGE) $(BIN)/python -m pytest --capture=no tests/image/check_image.py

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
