# make test       runs the tests; ONLY=text picks the programs with that in their path
# make demo       shows a cluster surviving the loss of a DataNode; FOLDER=path picks the files
# make fixture    packs a small cluster's data folders; FORMAT=n names the archive
# make lint       checks the format, and runs the linters
# make format     rewrites the sources in the project's format
# make packages   installs what plain `make` needs
#
# Each of these first installs the Debian packages that it lacks, and then runs make again, since
# this run has already asked pkg-config.

# Debian's modules are for Debian's Python, which need not be the first on the path.
export PYTHON ?= $(if $(wildcard /etc/debian_version),/usr/bin/python3,python3)
INSTALL_PACKAGES := tests/scripts/packages install
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: packages test test-programs run-tests fixture demo lint format

packages:
	@$(INSTALL_PACKAGES) build

$(sort $(LIB_OBJECTS) $(SERVER_OBJECTS) $(CLI_OBJECTS)) \
		$(call objects,client/cli/main.c nodes/shoald.c): \
	| $(BUILD)/packages-found
$(BUILD)/packages-found:
	@CC="$(CC)" CPPFLAGS="$(CPPFLAGS)" tests/scripts/packages check build
	@mkdir -p $(@D)
	@touch $@

# ---- Tests ----

# Each tests/FOLDER/test_NAME.c is one cmocka program, $(BUILD)/tests/FOLDER/test_NAME.
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c))
TEST_SCRIPTS := $(wildcard tests/*/test_*.py tests/*/test_*.sh)
UNIT_TESTS := $(filter $(BUILD)/tests/unit/%,$(TEST_PROGRAMS))
FAULT_TESTS := $(filter $(BUILD)/tests/faults/%,$(TEST_PROGRAMS))
SUPPORT_ARCHIVE := $(BUILD)/obj/support.a

# The slow ones go first, so that the run does not end waiting for one of them.
ALL_TESTS := $(FAULT_TESTS) $(TEST_SCRIPTS) $(filter-out $(FAULT_TESTS),$(TEST_PROGRAMS))
CHOSEN_TESTS := $(foreach test,$(ALL_TESTS),$(if $(findstring $(ONLY),$(test))$(if $(ONLY),,all),$(test)))

$(SUPPORT_ARCHIVE): $(call objects,$(call sources,tests/support))

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(SUPPORT_ARCHIVE) $(CLI_ARCHIVE) $(SERVER_ARCHIVE) \
		$(LIB_ARCHIVE)
	@mkdir -p $(@D)
	@echo "  LINK $@"
	@$(LINK) $^ $(call libraries,$(TEST_PACKAGES)) -o $@

# Tests with real processes run the programs of their own build.
$(filter-out $(UNIT_TESTS),$(TEST_PROGRAMS)): | $(BUILD)/bin/shoald $(BUILD)/bin/shoal

$(BUILD)/tests/cluster/test_package: | all

test:
	@$(INSTALL_PACKAGES) build test
	@$(MAKE) $(IN_PARALLEL) run-tests

test-programs: all $(CHOSEN_TESTS)

# Python scripts get their clusters from tests/s3/s3_rig.py.
run-tests: test-programs
	@SHOAL_BUILD="$(abspath $(BUILD))" SHOAL_SANITIZERS="$(SANITIZERS)" MAKEFLAGS= \
		PYTHONPATH="$(CURDIR)/tests/s3" $(PYTHON) tests/scripts/run_tests.py $(CHOSEN_TESTS)

fixture: all
	@$(if $(FORMAT),,$(error say which format this is, as in: make fixture FORMAT=2))
	@SHOAL_BUILD="$(abspath $(BUILD))" PYTHONPATH=tests/s3:client/python \
		$(PYTHON) -B tests/fixtures/make_fixture.py tests/fixtures/format-$(FORMAT).tar.xz

demo: packages
	@$(MAKE) $(IN_PARALLEL) all
	@tests/scripts/demo $(BUILD)/bin/shoal $(if $(FOLDER),"$(FOLDER)")

# ---- Linters ----

PROJECT_FILES := $(shell find .ci broker client configs include nodes src tests -name node_modules -prune \
	-o -name __pycache__ -prune -o -type f -print 2>/dev/null)
C_FILES := $(filter %.c %.h,$(PROJECT_FILES))
PYTHON_FILES := $(filter %.py,$(PROJECT_FILES))
SHELL_FILES = $(shell grep -lE '^.!/(usr/)?bin/(env )?(ba)?sh' $(PROJECT_FILES))
TIDY_CHECKS := $(addprefix tidy/,$(filter %.c,$(C_FILES)))
LINTERS := lint-format lint-python lint-shell $(TIDY_CHECKS)
BLACK := $(PYTHON) -m black --quiet --line-length 100

.PHONY: linters $(LINTERS)

lint:
	@$(INSTALL_PACKAGES) build test lint
	@$(MAKE) $(IN_PARALLEL) --keep-going --output-sync linters
	@echo "The linters found nothing."

linters: $(LINTERS)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)
	@$(BLACK) --check --diff $(PYTHON_FILES)

lint-python:
	@$(PYTHON) -m flake8 --max-line-length 100 --extend-ignore E203 $(PYTHON_FILES)
	@MYPYPATH=client/python $(PYTHON) -m mypy --strict --ignore-missing-imports --no-error-summary \
		--cache-dir $(BUILD)/mypy $(PYTHON_FILES)

lint-shell:
	@shellcheck $(SHELL_FILES)

# Its count of the warnings that it hid in system headers is noise.
$(TIDY_CHECKS): tidy/%:
	@clang-tidy --quiet --warnings-as-errors='*' $* -- $(LANGUAGE) -fno-caret-diagnostics

format:
	@$(INSTALL_PACKAGES) lint
	@clang-format -i $(C_FILES)
	@$(BLACK) $(PYTHON_FILES)
	@$(MAKE) --no-print-directory format-web
