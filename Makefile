PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint bench reference

demo: .venv/installed
	$(BIN)/decodekit run examples/demo.yaml

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e '.[bench]'
	$(BIN)/python benchmarks/everything.py
	$(BIN)/python benchmarks/memory.py
	$(BIN)/python benchmarks/continuous_scale.py
	$(BIN)/python benchmarks/geometry.py

reference: .venv/installed
	$(BIN)/python -c 'from decodekit.report.reference import manual_page; print(manual_page(), end="")' > docs/reference.md

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
