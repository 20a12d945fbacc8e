# The Python package, which docs/python.md describes. `make python` leaves it in build/python, for PYTHONPATH.
# PACKAGE_PYTHON names a Python that has python/requirements.txt, in place of installing that.
.PHONY: python python-stub test-python bench-python

PACKAGE := $(BUILD)/python/gpuc
PACKAGE_VENV := $(BUILD)/python-venv
PACKAGE_SOURCES := $(wildcard python/gpuc/*.py python/gpuc/py.typed)
PACKAGE_RUN = PYTHONPATH=$(abspath $(BUILD)/python) $(or $(PACKAGE_PYTHON),$(PACKAGE_VENV)/bin/python) -B
PYTHON_HEADERS = $(shell '$(PYTHON)' -c 'import sysconfig; print(sysconfig.get_path("include"))')
EXTENSION_OBJECTS := $(call objects,python/extension/*.c) $(BUILD)/generated/python_tables.o

python: python-stub $(PACKAGE)/_library.abi3.so
python-stub: $(PACKAGE_SOURCES:python/%=$(BUILD)/python/%) $(PACKAGE)/_library.pyi

$(PACKAGE)/%: python/gpuc/%
	@mkdir -p $(@D)
	@cp $< $@

$(PACKAGE)/_library.pyi: python/extension/generate.py python/extension/core.pyi $(PACKAGE_SOURCES) \
    $(wildcard include/*.h include/gpuc/*.h)
	@mkdir -p $(@D) $(BUILD)/generated
	@'$(PYTHON)' $< $(BUILD)/generated/python_tables.c $@

$(BUILD)/generated/python_tables.c: $(PACKAGE)/_library.pyi ;

# Python's slots hold functions as `void *`, and the generated tables leave their last fields to be zero.
$(EXTENSION_OBJECTS): private WARNINGS += -Wno-pedantic -Wno-missing-field-initializers -isystem '$(PYTHON_HEADERS)'

# The library is linked in and hidden, so the package cannot meet another version of it.
$(PACKAGE)/_library.abi3.so: $(EXTENSION_OBJECTS) $(BUILD)/libgpuc.a
	@echo "  link  $@"
	@$(LINK) -shared -Wl,--exclude-libs,ALL $^ $(LIBS) -o $@

# TESTS is an expression for pytest's -k, and GPUC_DEVICE names one device instead of both.
test-python:
	@tools/packages.sh build python
	@$(QUIET_MAKE) python $(if $(PACKAGE_PYTHON),,$(PACKAGE_VENV)/installed)
	@$(PACKAGE_RUN) -m pytest -q $(if $(TESTS),-k '$(TESTS)')

bench-python:
	@tools/packages.sh build python
	@$(QUIET_MAKE) python $(BUILD)/bench-python $(if $(PACKAGE_PYTHON),,$(PACKAGE_VENV)/installed)
	@$(PACKAGE_RUN) -m bench.python $(BUILD)/bench-python $(BUILD)/bench-python.md
ifdef DOCS
	@bench/update_docs.sh python $(BUILD)/bench-python.md
endif

$(BUILD)/bench-python: $(call objects,bench/python/*.c) $(BUILD)/libgpuc.a
	@echo "  link  $@"
	@$(LINK) $^ $(LIBS) -o $@

$(PACKAGE_VENV)/installed: python/requirements.txt
