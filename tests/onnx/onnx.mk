# Each of these runs on both devices, or on GPUC_DEVICE. TESTS chooses cases by the beginnings of their names.
# ONNX_PYTHON and ONNX_MODELS are as for bench-onnx.
.PHONY: test-onnx test-onnx-node test-onnx-current test-onnx-corners test-onnx-families test-onnx-models onnx-runner

ONNX_NODE_TESTS ?= /usr/share/libonnx-testdata/data/node
ONNX_CURRENT_TESTS ?= $(BUILD)/onnx/current
ONNX_FAMILIES ?= $(BUILD)/onnx/families

# How many of the onnx package's node tests pass on each device. It may only grow.
CURRENT_PASSES := 1911

# The runner's options, the folder of cases, and what their names all begin with.
run_onnx_cases = failed=; for device in $(or $(GPUC_DEVICE),cpu vulkan); do echo "$@ on $$device:"; \
    GPUC_DEVICE=$$device $(BUILD)/onnx-runner $(1) $(if $(TESTS),$(TESTS:%=$(2)/$(3)%*),--quiet $(2)/*) || failed=1; \
    done; [ -z "$$failed" ]

# All but the full-size models, which are downloaded.
test-onnx:
	@$(MAKE) --no-print-directory -k -j1 test-onnx-node test-onnx-current test-onnx-corners test-onnx-families

test-onnx-node: onnx-runner
	@[ -d $(ONNX_NODE_TESTS) ] || tools/packages.sh onnx
	@$(call run_onnx_cases,--passing tests/onnx/passing.txt --excused tests/onnx/excused.txt,$(ONNX_NODE_TESTS),test_)

test-onnx-current: onnx-runner onnx-python
	@$(RUN_ONNX_PYTHON) tests.onnx.current $(ONNX_CURRENT_TESTS)
	@$(call run_onnx_cases,$(if $(TESTS),,--least $(CURRENT_PASSES)) --excused tests/onnx/excused_current.txt,$(ONNX_CURRENT_TESTS),test_)

test-onnx-corners: onnx-runner onnx-python
	@rm -rf $(BUILD)/onnx/corners
	@$(RUN_ONNX_PYTHON) tests.onnx.corners $(BUILD)/onnx/corners
	@$(RUN_ONNX_PYTHON) tests.onnx.layers $(BUILD)/onnx/corners
	@$(RUN_ONNX_PYTHON) tests.onnx.folded $(BUILD)/onnx/corners $(BUILD)/onnx/corners $(ONNX_NODE_TESTS)
	@$(call run_onnx_cases,--all,$(BUILD)/onnx/corners)

test-onnx-families: onnx-runner onnx-python
	@$(RUN_ONNX_PYTHON) tests.onnx.families $(ONNX_FAMILIES)
	@$(call run_onnx_cases,--all,$(ONNX_FAMILIES))

test-onnx-models: onnx-runner onnx-python
	@$(RUN_ONNX_PYTHON) bench.onnx.export $(ONNX_MODELS) $(TESTS)
	@$(call run_onnx_cases,--all,$(ONNX_MODELS))

onnx-runner:
	@tools/packages.sh build
	@$(QUIET_MAKE) $(BUILD)/onnx-runner

$(BUILD)/onnx-runner: $(call objects,tests/onnx/runner.c tests/onnx_cases.c) $(LIBRARY_OBJECTS)
	@echo "  link  $@"
	@$(LINK) $^ $(LIBS) -o $@
