# The tests link the library's objects, so that they can reach its internal hooks.
$(BUILD)/tests: $(call objects,tests/*.c) $(LIBRARY_OBJECTS)
	@echo "  link  $@"
	@$(LINK) $^ -lcunit -ljansson $(LIBS) -o $@

# TESTS names the suites to run, as in `make test TESTS=language`, and GPUC_DEVICE one device instead of both.
run-tests: all examples $(BUILD)/tests
	@GPUC_BUILD=$(BUILD) $(BUILD)/tests $(TESTS)

# The Vulkan suites on other drivers, and on the paths of a discrete GPU. RUNS names some of tools/matrix.sh's runs.
.PHONY: test-matrix
test-matrix:
	@tools/packages.sh build
	@MAKE='$(MAKE) --no-print-directory -s -j$(JOBS)' TESTS='$(TESTS)' tools/matrix.sh $(BUILD) $(RUNS)

# The operators' tables in full: every suite whose file can tell that GPUC_TEST_ALL is set.
.PHONY: test-operators test-peers
FULL_SUITES = $(basename $(notdir $(shell grep -l 'tests_everything\|EACH_TYPE' tests/*.c | xargs grep -l '^[A-Z_]*TEST[^A-Za-z_]')))
test-operators:
	@GPUC_TEST_ALL=1 $(MAKE) --no-print-directory test TESTS='$(or $(TESTS),$(FULL_SUITES))'

# Every tests/peers/compare_*.py. PEERS_PYTHON names a Python that has the requirements, in place of installing them.
TEST_PEERS := $(BUILD)/peers-venv
test-peers:
	@tools/packages.sh build bench
	@$(QUIET_MAKE) $(BUILD)/libgpuc.so $(if $(PEERS_PYTHON),,$(TEST_PEERS)/installed)
	@$(or $(PEERS_PYTHON),$(TEST_PEERS)/bin/python) -B -m tests.peers $(BUILD)/libgpuc.so $(TESTS)

$(TEST_PEERS)/installed: tests/peers/requirements.txt

.PHONY: test-install test-docs
test-install:
	@tools/packages.sh build install
	@MAKE='$(QUIET_MAKE)' tests/install/run.sh

# PAGES names some of the pages, as in `make test-docs PAGES=docs/tutorial.md`.
test-docs:
	@tools/packages.sh build bench
	@$(QUIET_MAKE) examples install PREFIX=$(abspath $(BUILD))/installed > /dev/null
	@$(PYTHON) -B -m tests.docs $(BUILD) $(or $(PAGES),README.md $(wildcard docs/*.md examples/README.md))

# The interface against its list, or that list brought up to date. See docs/compatibility.md.
.PHONY: test-interface update-interface
test-interface update-interface:
	@tools/packages.sh build python
	@$(QUIET_MAKE) all python $(if $(PACKAGE_PYTHON),,$(PACKAGE_VENV)/installed)
	@CC='$(CC)' CXX='$(CXX)' $(PACKAGE_RUN) -m tests.interface $(BUILD) $(if $(filter update-%,$@),--update)

# Every math function against libm on both devices. MATH names some of them, as in `make test-math MATH='pow Math.pow'`.
.PHONY: test-math
test-math:
	@tools/packages.sh build
	@$(QUIET_MAKE) $(BUILD)/math-sweep
	@MATH='$(MATH)' $(BUILD)/math-sweep

$(BUILD)/math-sweep: $(call objects,tests/math/*.c tests/math_*.c tests/main.c tests/harness.c tests/summary.c) $(LIBRARY_OBJECTS)
	@echo "  link  $@"
	@$(LINK) $^ -lcunit $(LIBS) -o $@
