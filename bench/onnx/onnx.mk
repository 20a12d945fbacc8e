# ONNX_PYTHON names a Python that has bench/onnx/requirements.txt, in place of installing those. ONNX_MODELS is where
# the full-size models are exported to, once.
.PHONY: bench-onnx onnx-python

ONNX_VENV := $(BUILD)/onnx-venv
ONNX_MODELS ?= $(BUILD)/onnx/models
RUN_ONNX_PYTHON = $(or $(ONNX_PYTHON),$(ONNX_VENV)/bin/python) -B -m

bench-onnx: onnx-python
	@$(QUIET_MAKE) $(BUILD)/libgpuc.so
	@$(RUN_ONNX_PYTHON) bench.onnx --library $(BUILD)/libgpuc.so --models $(ONNX_MODELS) --folder $(BUILD)/$@ \
	    $(if $(DOCS),,$(BENCH))
ifdef DOCS
	@bench/update_docs.sh onnx $(BUILD)/$@/results.md
endif

onnx-python:
	@tools/packages.sh build bench
	@$(if $(ONNX_PYTHON),,$(QUIET_MAKE) $(ONNX_VENV)/installed)

$(ONNX_VENV)/installed: bench/onnx/requirements.txt
