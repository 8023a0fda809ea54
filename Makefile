PYTHON = python3
VENV = .venv
BIN_DIR = bin
BUILD_DIR = build
PYTEST = $(VENV)/bin/python -m pytest
INSTALL = $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check \
	--constraint bugkata/constraints.txt
# One more than there are cores, since slow tests often wait.
SLOW_WORKERS = $$(($$(getconf _NPROCESSORS_ONLN) + 1))

TEST_DIRS = tests/mancala tests/five_in_a_row tests/move_counter
TESTS = $(wildcard $(TEST_DIRS:=/*.py) $(TEST_DIRS:=/*.toml)) \
	conftest.py bugkata/run/patches.py pyproject.toml
SOURCES = $(wildcard buggy/*.py fixed/*.py)
GAME_SOURCES = buggy/mancala.py fixed/mancala.py fixed/move_counter.py \
	katas/console.py katas/record.py katas/mancala/game.py katas/mancala/standalone.py

.PHONY: all help test test-slow oracle test-buggy grade coverage mutation kata-mutants lint bench serve play clean distclean
.DELETE_ON_ERROR:

all: $(BIN_DIR)/mancala ## Build the game, once the kata suites pass

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk -F: '{ printf "%-11s %s\n", $$1, $$2 }'

test: $(VENV)/dev.stamp $(SOURCES) $(TESTS) ## Run the kata suites and the tool's own tests
	$(PYTEST) -q --numprocesses auto --dist worksteal -m "not slow"

test-slow: $(VENV)/dev.stamp $(SOURCES) $(TESTS) ## Run the long tests that `make test` leaves out
	$(PYTEST) -q --numprocesses $(SLOW_WORKERS) --dist worksteal -m "slow and not more_seeds"

oracle: $(VENV)/dev.stamp ## Compare verdicts with plain pytest's on more generated suites and 300 projects
	$(PYTEST) -q --numprocesses auto -m more_seeds
	PROJECTS=300 $(PYTEST) -q --numprocesses auto tests/tool/test_generated_projects.py

test-buggy: $(VENV)/run.stamp $(SOURCES) $(TESTS) ## Show the red run on the buggy modules
	$(PYTEST) -q $(TEST_DIRS) --impl buggy --runxfail --tb=short

grade: $(VENV)/run.stamp $(SOURCES) $(TESTS) ## Run the Mancala suite on each board, then grade it
	@echo "The suite on buggy/mancala.py, where it should be red:"
	@$(PYTEST) -q tests/mancala --impl buggy --runxfail --tb=no -rN || test $$? -eq 1
	@echo; echo "The suite on fixed/mancala.py:"
	@$(PYTEST) -q tests/mancala --impl fixed
	@echo
	@$(VENV)/bin/python -m bugkata grade --kata mancala --html $(BUILD_DIR)/grade.html --min-score 100

coverage: $(VENV)/run.stamp $(SOURCES) $(TESTS) ## Report pytest-cov's coverage of both boards
	$(PYTEST) -q $(TEST_DIRS) --cov=buggy --cov=fixed --cov-context=test \
		--cov-report=term-missing --cov-report=html:$(BUILD_DIR)/coverage

mutation: $(VENV)/run.stamp $(SOURCES) $(TESTS) ## Run mutmut on fixed/; fail on a real survivor
	$(RM) -r mutants
	$(VENV)/bin/mutmut run
	$(VENV)/bin/python -m benchmarks.survivors

kata-mutants: $(VENV)/run.stamp ## Classify each built-in kata's mutants again, after a change to it
	$(VENV)/bin/python -m benchmarks.ship_mutants

lint: $(VENV)/dev.stamp ## Run ruff on all code and strict mypy on the source
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/mypy --platform win32 bugkata/isolate/windows.py --follow-imports silent

bench: $(VENV)/web.stamp ## Time bugkata beside plain pytest and mutmut
	$(VENV)/bin/python -m benchmarks
	for part in watch suspects flags audit gate lab; do $(VENV)/bin/python -m benchmarks.$$part || exit; done

serve: $(VENV)/web.stamp ## Work the katas in a browser. Your files go in my-katas/
	mkdir -p my-katas
	cd my-katas && "$(abspath $(VENV))/bin/python" -m bugkata serve

play: $(BIN_DIR)/mancala ## Play Mancala
	@$(BIN_DIR)/mancala

clean: ## Remove all that was built, caches and core dumps
	$(RM) -r $(BIN_DIR) $(BUILD_DIR) dist htmlcov mutants .coverage
	find . \( -name .git -o -path ./$(VENV) \) -prune -o \( -name __pycache__ -o -name '.*_cache' \
		-o -name .hypothesis -o -type f \( -name core -o -name 'core.[0-9]*' \) \) \
		-prune -exec $(RM) -r {} +

distclean: clean ## Remove the virtual environment too
	$(RM) -r $(VENV)

$(BIN_DIR)/mancala: $(BUILD_DIR)/tested.stamp $(GAME_SOURCES) Makefile
	$(RM) -r $(BUILD_DIR)/game
	mkdir -p $(BIN_DIR) $(BUILD_DIR)/game
	tar -cf - $(GAME_SOURCES) | tar -xf - -C $(BUILD_DIR)/game
	$(VENV)/bin/python -m zipapp $(BUILD_DIR)/game --main katas.mancala.standalone:main \
		--python '/usr/bin/env python3' --output $@

$(BUILD_DIR)/tested.stamp: $(VENV)/run.stamp $(SOURCES) $(TESTS)
	$(PYTEST) -q $(TEST_DIRS)
	mkdir -p $(BUILD_DIR)
	touch $@

$(VENV)/run.stamp: pyproject.toml bugkata/constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "bugkata needs Python 3.11 or later. Name one: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/web.stamp: $(VENV)/run.stamp
	$(INSTALL) --editable '.[web]'
	touch $@

$(VENV)/dev.stamp: $(VENV)/run.stamp
	$(INSTALL) --editable '.[dev]'
	touch $@
