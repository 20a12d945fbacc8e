# BENCH holds one benchmark's arguments, as in `make bench-cpu BENCH='matmul --peers c'`.
# With DOCS=1 a benchmark runs whole, and its results replace those in docs/performance.md.
.PHONY: bench bench-cpu bench-vulkan bench-peers bench-operators bench-models bench-growth gpu-report test-spills

PYTHON ?= python3
PEERS := $(BUILD)/bench-venv
OPERATORS_VENV := $(BUILD)/bench-operators-venv
QUIET_MAKE = $(MAKE) --no-print-directory -s -j$(JOBS)

# One after the other, even under -j, so that each has the machine to itself.
bench:
	$(if $(BENCH),$(error BENCH is for one benchmark at a time, as they take different arguments))
	@$(MAKE) --no-print-directory bench-cpu
	@$(MAKE) --no-print-directory bench-vulkan
	@$(MAKE) --no-print-directory bench-peers
	@$(MAKE) --no-print-directory bench-operators
	@$(MAKE) --no-print-directory bench-models
	@$(MAKE) --no-print-directory bench-onnx
	@$(MAKE) --no-print-directory bench-python

bench-cpu:
	@tools/packages.sh build bench
	@$(QUIET_MAKE) $(BUILD)/libgpuc.so $(PEERS)/installed
	@$(PEERS)/bin/python -m bench.peers --library $(BUILD)/libgpuc.so --folder $(BUILD)/bench-cpu $(if $(DOCS),,$(BENCH))
ifdef DOCS
	@bench/update_docs.sh cpu $(BUILD)/bench-cpu/results.md
	@cp $(BUILD)/bench-cpu/results.svg docs/performance.svg
endif

bench-vulkan:
	@tools/packages.sh build
	@$(QUIET_MAKE) $(BUILD)/bench-vulkan
ifdef DOCS
	@$(BUILD)/bench-vulkan --markdown > $(BUILD)/bench-vulkan.md
	@cat $(BUILD)/bench-vulkan.md
	@bench/update_docs.sh vulkan $(BUILD)/bench-vulkan.md
else
	@$(BUILD)/bench-vulkan $(BENCH)
endif

bench-peers:
	@tools/packages.sh build bench
	@$(QUIET_MAKE) $(BUILD)/libgpuc.so $(PEERS)/installed
	@$(PEERS)/bin/python -m bench.peers.vulkan --library $(BUILD)/libgpuc.so --folder $(BUILD)/$@ $(if $(DOCS),,$(BENCH))
ifdef DOCS
	@bench/update_docs.sh peers $(BUILD)/$@/results.md
endif

# TORCH_PYTHON names a Python that already has PyTorch and NumPy, which saves installing them.
bench-operators:
	@tools/packages.sh build bench
	@$(QUIET_MAKE) $(BUILD)/libgpuc.so $(if $(TORCH_PYTHON),,$(OPERATORS_VENV)/installed)
	@$(or $(TORCH_PYTHON),$(OPERATORS_VENV)/bin/python) -m bench.operators --library $(BUILD)/libgpuc.so \
	    --folder $(BUILD)/$@ $(if $(DOCS),,$(BENCH))
ifdef DOCS
	@bench/update_docs.sh operators $(BUILD)/$@/results.md
endif

# LLAMA_CPP names the folder of llama.cpp's programs. Otherwise they come from conda-forge, if they can.
bench-models:
	@tools/packages.sh build bench models
	@$(QUIET_MAKE) $(BUILD)/bench-models-worker $(MODELS_PEERS) $(call model_files,resnet18 gpt2)
	@llama=$(or $(LLAMA_CPP),$$(tools/fetch.sh $(BUILD) llama.cpp)/bin) || llama=; \
	    $(RUN_WITH_MODELS_PEERS) bench.models --worker $(BUILD)/bench-models-worker --models $(MODEL_FOLDER) \
	    --folder $(BUILD)/$@ $${llama:+--llama-cpp "$$llama"} $(if $(DOCS),,$(BENCH))
ifdef DOCS
	@bench/update_docs.sh models $(BUILD)/$@/results.md
endif

# How a first call's time and memory grow with its source. It is no part of `make bench`, as it compares with no peer.
bench-growth:
	@tools/packages.sh build bench
	@$(QUIET_MAKE) $(BUILD)/gpuc
	@$(PYTHON) -B -m bench.growth $(BUILD)/gpuc $(BENCH)

gpu-report:
	@tools/packages.sh build report
	@MAKE='$(QUIET_MAKE)' bench/gpu/pack.sh $(BUILD)

test-spills:
	@tools/packages.sh build
	@$(QUIET_MAKE) $(BUILD)/bench-gpu
	@bench/gpu/spills.sh $(BUILD)

$(PEERS)/installed: bench/peers/requirements.txt
$(OPERATORS_VENV)/installed: bench/operators/requirements.txt
$(MODELS_VENV)/installed: bench/models/requirements.txt

# A virtual environment with the requirements that another rule names.
$(BUILD)/%-venv/installed:
	@echo "Installing $< in $(@D)"
	@$(PYTHON) -m venv --clear $(@D)
	@$(@D)/bin/pip install --quiet --disable-pip-version-check --only-binary :all: -r $<
	@touch $@

# These link the library's objects, so that they can run hand-written shaders on the same back end.
BENCH_OBJECTS := $(filter-out %/main.o,$(call objects,bench/vulkan/*.c)) $(LIBRARY_OBJECTS)

$(BUILD)/bench-vulkan: $(call objects,bench/vulkan/main.c) $(BENCH_OBJECTS)
	@echo "  link  $@"
	@$(LINK) $^ $(LIBS) -o $@

$(BUILD)/bench-gpu: $(call objects,bench/gpu/*.c) $(BENCH_OBJECTS)
	@echo "  link  $@"
	@$(LINK) $^ $(LIBS) -o $@

$(BUILD)/bench-models-worker: $(call objects,bench/models/worker.c) $(MODEL_OBJECTS) $(BUILD)/libgpuc.a
	@echo "  link  $@"
	@$(LINK) $^ $(LIBS) -o $@

# A report's examples use the shared library, as a copy of a static shaderc in each would make it too large.
.PHONY: report-programs
report-programs: all $(BUILD)/tests $(BUILD)/bench-gpu $(EXAMPLES:$(BUILD)/%=$(BUILD)/shared/%) \
    $(BUILD)/shared/bench/models/worker

$(addprefix $(BUILD)/shared/,examples/classify examples/generate bench/models/worker): $(MODEL_OBJECTS)

$(BUILD)/shared/%: $(BUILD)/objects/%.o $(BUILD)/libgpuc.so
	@mkdir -p $(@D)
	@$(LINK) $(filter %.o,$^) -L$(BUILD) -lgpuc -ljansson -lm -o $@
