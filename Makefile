# uv is used from the PATH if it is there, and is otherwise installed under .tools/.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --no-sync

.PHONY: demo test lint benchmarks install

demo: install
	$(RUN) hoofbeat demo

test: install
	$(RUN) pytest -n auto --maxprocesses 4 --dist loadfile

lint: install
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

benchmarks: install
	$(RUN) python benchmarks/run.py $(if $(DATA),--data $(DATA))

install: $(UV)
	$(UV) sync --locked --python $(PYTHON)

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
