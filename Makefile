PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench format

demo: .venv/installed
	@test -f demo/portfolio.toml || $(BIN)/priorfolio init demo
	$(BIN)/priorfolio run demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q

bench: .venv/installed-bench
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks $(ARGS)

format: .venv/installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
