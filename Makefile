PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.has-base
	$(BIN)/musterpoint demo

test: .venv/.has-test
	$(BIN)/pytest

lint: .venv/.has-test .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ALCHEMY: folder of Alchemy's binaries. CORPUS: folder holding runs.tsv. ONLY: suite names.
bench: .venv/.has-test .venv/.has-bench
	$(BIN)/python -m benchmarks $(if $(ALCHEMY),--alchemy "$(ALCHEMY)") \
		$(if $(CORPUS),--corpus "$(CORPUS)") $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.has-base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
