PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INPUTS := pyproject.toml packaging/constraints.txt
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c packaging/constraints.txt

.PHONY: run test lint format docs bench bundle

run: $(VENV)/.app
	@sh packaging/system-packages.sh run
	$(BIN)/flowstudio $(ARGS)

# With no ARGS the whole suite runs, on every core.
test: $(VENV)/.dev
	@sh packaging/system-packages.sh test
	@$(BIN)/python -m compileall -q flowstudio
	$(BIN)/pytest $(or $(ARGS),-q -n auto --dist worksteal)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# In an empty data folder, so that the developer's own blocks stay out.
docs: $(VENV)/.app
	FLOWSTUDIO_HOME=build/empty $(BIN)/flowstudio blocks --markdown > docs/blocks.md
	FLOWSTUDIO_HOME=build/empty $(BIN)/flowstudio blocks --schema > docs/flow.schema.json

bench: $(VENV)/.bench
	@sh packaging/system-packages.sh test
	$(BIN)/python -m tests.benchmarks $(ARGS)

bundle: $(VENV)/.bundle
	@sh packaging/system-packages.sh run
	$(BIN)/pyinstaller --noconfirm packaging/flowstudio.spec

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Flow Studio needs Python 3.11 or later: make PYTHON=python3.11")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || sh packaging/system-packages.sh venv
	$(PYTHON) -m venv $(VENV)

$(VENV)/.app: $(INPUTS) | $(BIN)/pip
	@echo "Installing Flow Studio into $(VENV)"
	$(INSTALL) -e .
	@touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(INPUTS) | $(BIN)/pip
	@echo "Installing Flow Studio and its $* tools into $(VENV)"
	$(INSTALL) -e '.[$*,cluster]'
	@touch $@

$(VENV)/.bundle: $(VENV)/.app
	$(INSTALL) pyinstaller
	@touch $@
