# Each example is one C file, a client of the public API alone. They run from the root of the repository.
EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))
DEMOS := weighted_average matmul digits lstm histogram compaction radix_sort
PICTURES := photo_filter mandelbrot life

.PHONY: examples
examples: $(EXAMPLES)

$(BUILD)/examples/%: $(BUILD)/objects/examples/%.o $(BUILD)/libgpuc.a
	@mkdir -p $(@D)
	@echo "  link  $@"
	@$(LINK) $^ $(LIBS) -o $@

include examples/models/models.mk

run-demo: all examples
	@for demo in $(DEMOS); do echo && $(BUILD)/examples/$$demo || exit 1; done
	@printf '\nEvery check passed. Each time on a device is that of a second call, as the first compiles.\n\n'
	@for picture in $(PICTURES); do $(BUILD)/examples/$$picture $(BUILD)/$$picture.png || exit 1; done
