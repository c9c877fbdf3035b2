# Each target sets up what it needs in .venv, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-slow lint

install: .venv/installed

demo: .venv/installed
	$(BIN)/wordvec demo

test: .venv/installed-test
	$(BIN)/pytest -n 2 -m "not slow"

test-slow: .venv/installed-test
	$(BIN)/pytest -n 2 -m slow

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@ .venv/installed

docs/settings.md: $(wildcard wordvec_tasks/stages/*/settings.py wordvec_tasks/settings/*.py) | .venv/installed
	$(BIN)/python -c "from wordvec_tasks.settings.template import *; print(settings_reference(), end='')" > $@
