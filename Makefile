# uv is used from the PATH if it is there, and is otherwise installed under .tools/.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --no-sync

.PHONY: demo test test-quick lint benchmarks install

demo: install
	$(RUN) hoofbeat demo

test: install
	$(RUN) pytest -n auto --maxprocesses 4 --dist loadfile

# The statistics, the methods, the study file and the lab dictionary. Add what you are working on with TESTS=tests/report.
QUICK := tests/validation tests/privacy tests/methods tests/study/test_loading.py tests/data/labs tests/data/test_*.py src
test-quick: install
	$(RUN) pytest -q -n auto --maxprocesses 4 --dist loadfile $(QUICK) $(TESTS)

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
