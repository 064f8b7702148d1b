# The system's Python comes first: it is built with profile-guided optimisation, and pyenv's is not.
# 3.14 comes last, as onnxruntime has no wheel for it on older Macs.
PYTHON ?= $(filter /usr/bin/python3,$(subst :,/python3 ,$(PATH):)) \
	python3.11 python3.12 python3.13 python3 python3.14
BIN := .venv/bin
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))

# A .venv breaks when its Python is removed, its making is interrupted or the clone is moved.
VENV_WORKS := $(shell $(BIN)/python -c 'import pip; $(SUPPORTED)' 2>/dev/null \
	&& grep -qsF "$$(pwd -P)/$(BIN)/" $(BIN)/pip && echo yes)
NEW_VENV := $(if $(VENV_WORKS),,venv)

.PHONY: venv run test test-clients soak fuzz lint bench bench-fleet

run: .venv/installed  ## capture this machine's history and report on it
	@$(BIN)/recalld first-run

# Tests spend much of their time waiting, so four keep two cores busy. conftest.py groups them.
test: .venv/installed-dev
	$(BIN)/pytest -n 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

test-clients: .venv/installed-dev  ## the real agents, from npm, against a scripted model
	$(BIN)/python -m tests.clients $(ARGS)

soak: .venv/installed-dev  ## the fault campaign
	$(BIN)/python -m tests.soak $(ARGS)
	$(BIN)/python -m tests.soak.capped

fuzz: .venv/installed-dev
	$(BIN)/pip install -q -c constraints.txt -e '.[dev,fuzz]'
	$(BIN)/python -m tests.fuzz $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

bench-fleet: .venv/installed-dev
	$(BIN)/python -m benchmarks.fleet $(ARGS)

venv:
	@for python in $(PYTHON); do \
		if "$$python" -c 'import ensurepip; $(SUPPORTED)' 2>/dev/null; then \
			rm -rf .venv && "$$python" -m venv .venv; exit; \
		fi; \
	done; \
	echo "recalld needs Python 3.11 to 3.14 with venv (on Debian, python3-venv)." \
		"Tried: $(PYTHON). Install one, or name it: make PYTHON=/path/to/python" >&2; \
	exit 1

.venv/installed: pyproject.toml constraints.txt $(NEW_VENV)
	@echo "Installing recalld into .venv"
	@$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt $(NEW_VENV)
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ .venv/installed
