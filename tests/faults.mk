# Injected faults and threads; docs/trust.md describes both.
.PHONY: test-faults test-threads run-threads

# The library's calls of these functions go to the injector.
$(BUILD)/tests: private LIBS += $(shell sed -n 's/^WRAP.\([a-z_]*\),.*/-Wl,--wrap=\1/p' tests/injector.c)

test-faults:
	@tools/packages.sh build
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/tests
	@GPUC_TEST_EVERY_FAULT=1 $(BUILD)/tests $(or $(TESTS),injection)

# The build is most of the cost, so it is not optimised. With io_sync, any two uses of a file would order their threads.
test-threads:
	@tools/packages.sh build
	@$(MAKE) --no-print-directory -j$(JOBS) run-threads BUILD=$(BUILD)/threads SANITIZE=thread CFLAGS='-O0 -g1'

run-threads: $(BUILD)/thread-tests
	@TSAN_OPTIONS="io_sync=0 suppressions=tests/threads/suppressions.txt $$TSAN_OPTIONS" $<

$(BUILD)/thread-tests: $(LIBRARY_OBJECTS) \
    $(call objects,tests/threads/*.c $(patsubst %,tests/%.c,main harness summary whole_jobs onnx_writer))
	@echo "  link  $@"
	@$(LINK) $^ -lcunit $(LIBS) -o $@
