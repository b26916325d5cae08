# Each target first sets up what it needs, on Debian or Ubuntu. PYTHON names the interpreter for .venv.
PYTHON ?= python3
export PYTHON

# Every worker holds a device context, so their number is capped.
PYTEST_ARGS ?= --numprocesses auto --maxprocesses 8

.PHONY: demo test lint
.NOTPARALLEL:

demo: .venv/demo.installed
	@bash scripts/setup.sh device
	.venv/bin/python examples/photograph.py

test: .venv/test.installed
	@bash scripts/setup.sh device
	.venv/bin/python -m pytest $(PYTEST_ARGS)

lint: .venv/lint.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/%.installed: setup.cfg
	@bash scripts/setup.sh venv $*
	@touch $@
