# Everything is set up inside .venv. Nothing here installs a system package:
# opensm on a head node would start a second subnet manager.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs dashboards translations record recall job_recall cabling benchmark

demo: .venv/installed
	$(BIN)/ibdoctor demo --fail-on never -o report.html

test: .venv/installed-test
	$(BIN)/python -m compileall -q src  # or, where Python may write no bytecode, each process compiles it anew
	$(BIN)/pytest -n 3 --dist worksteal  # on two cores too: the live tests mostly wait

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/installed
	$(BIN)/python -m scripts.write_docs

dashboards: .venv/installed
	$(BIN)/python -m scripts.dashboards

translations: .venv/installed-test
	$(BIN)/python -m scripts.translate
	$(BIN)/python -m scripts.message_ids

record recall job_recall cabling benchmark: .venv/installed-test
	$(BIN)/python -m scripts.$@

# Debian's Python has no ensurepip without python3-venv; the system's pip can fill the environment then.
$(BIN)/pip:
	$(PYTHON) -m venv .venv || { $(PYTHON) -m venv --without-pip .venv && $(PYTHON) -m pip --python $(BIN)/python install -q pip; }

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[$*]'
	@touch $@
