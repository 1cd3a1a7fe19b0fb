PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DEMO_READY := .venv/.demo-ready

.PHONY: setup demo test lint bench
.DEFAULT_GOAL := demo

setup: $(READY)

# The demo needs only the simulator.
$(DEMO_READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[sim]'
	touch $@

# Two of picamera2's dependencies need a compiler and libcap-dev. The tests can do without those two.
$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip install --quiet --editable '.[pi]' 2>.venv/pi-extra.log || $(BIN)/pip install --quiet --no-deps picamera2
	touch $@ $(DEMO_READY)

demo: $(DEMO_READY)
	$(BIN)/awb simulate tour --output out

test: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m tests.benchmarks $(TOPICS)

include deploy/checks.mk

.PHONY: check-editors

# Needs Debian's rawtherapee and darktable.
check-editors: setup
	command -v rawtherapee-cli && command -v darktable-cli
	$(BIN)/pytest -s tests/firmware_bridge/files/test_sidecars.py -k real_editor
