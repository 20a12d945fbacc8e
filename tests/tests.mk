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
