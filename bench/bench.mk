# BENCH holds one benchmark's arguments, as in `make bench-cpu BENCH='matmul --peers c'`.
# With DOCS=1 a benchmark runs whole, and its results replace those in docs/performance.md.
.PHONY: bench bench-cpu bench-vulkan bench-peers

PYTHON ?= python3
PEERS := $(BUILD)/bench-venv

# One after the other, even under -j, so that each has the machine to itself.
bench:
	$(if $(BENCH),$(error BENCH is for bench-cpu or bench-vulkan, which take different arguments))
	@$(MAKE) --no-print-directory bench-cpu
	@$(MAKE) --no-print-directory bench-vulkan

bench-cpu:
	@tools/packages.sh build bench
	@$(MAKE) --no-print-directory -s -j$(JOBS) $(BUILD)/libgpuc.so $(PEERS)/installed
	@$(PEERS)/bin/python -m bench.peers --library $(BUILD)/libgpuc.so --folder $(BUILD)/bench-cpu $(if $(DOCS),,$(BENCH))
ifdef DOCS
	@bench/update_docs.sh cpu $(BUILD)/bench-cpu/results.md
	@cp $(BUILD)/bench-cpu/results.svg docs/performance.svg
endif

bench-vulkan:
	@tools/packages.sh build
	@$(MAKE) --no-print-directory -s -j$(JOBS) $(BUILD)/bench-vulkan
ifdef DOCS
	@$(BUILD)/bench-vulkan --markdown > $(BUILD)/bench-vulkan.md
	@cat $(BUILD)/bench-vulkan.md
	@bench/update_docs.sh vulkan $(BUILD)/bench-vulkan.md
else
	@$(BUILD)/bench-vulkan $(BENCH)
endif

bench-peers:
	@tools/packages.sh build bench
	@$(MAKE) --no-print-directory -s -j$(JOBS) $(BUILD)/libgpuc.so $(PEERS)/installed
	@$(PEERS)/bin/python -m bench.peers.vulkan --library $(BUILD)/libgpuc.so --folder $(BUILD)/$@ $(if $(DOCS),,$(BENCH))

$(PEERS)/installed: bench/peers/requirements.txt
	@echo "Installing the benchmark's peers in $(PEERS)"
	@$(PYTHON) -m venv --clear $(PEERS)
	@$(PEERS)/bin/pip install --quiet --disable-pip-version-check --only-binary :all: -r $<
	@touch $@

# It links the library's objects, so that it can run hand-written shaders on the same back end.
$(BUILD)/bench-vulkan: $(call objects,bench/vulkan/*.c) $(LIBRARY_OBJECTS)
	@echo "  link  $@"
	@$(LINK) $^ $(LIBS) -o $@
