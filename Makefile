# make              the library and the command, in build/
# make install      puts them under PREFIX, with the headers and the manual; see also uninstall and dist
# make demo         the examples, checked against plain C; installs missing Debian or Ubuntu packages first
# make test         the test suite; installs the same packages first
# make test-NAME    a longer suite, of those in docs/testing.md
# make coverage     the lines that the test suite runs
# make models       downloads the models that the examples classify and generate run
# make python       the Python package, in build/python; `pip install .` installs it
# make bench        the benchmarks; docs/performance.md has a target for each
# make gpu-report   a folder that tests and times gpuc on another machine's GPU
# make lint         clang-format, clang-tidy, ruff and mypy

BUILD ?= build
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc 2>/dev/null || echo 2)

VERSION := $(shell sed -n 's/.*define GPUC_VERSION "\(.*\)"/\1/p' include/gpuc.h)
# No release breaks a program that was built against an earlier one, so this name does not follow the version.
SONAME := libgpuc.so.0

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wswitch-enum -Wvla -Wformat=2 $(if $(WERROR),-Werror)
LANGUAGE := -std=c11 -D_XOPEN_SOURCE=700 -Iinclude -I. $(if $(VULKAN_SDK),-isystem $(VULKAN_SDK)/include)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
# Constant folding must round each operation as a device does, so the compiler may not fuse ours.
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZERS) -ffp-contract=off -fPIC -fvisibility=hidden -MMD -MP $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS)

# Debian's shared shaderc has undefined symbols, so its static one is linked, with the glslang that it expects.
ifdef VULKAN_SDK
SHADERC_LIBS ?= -L$(VULKAN_SDK)/lib -Wl,-rpath,$(VULKAN_SDK)/lib \
    $(if $(wildcard $(VULKAN_SDK)/lib/libshaderc_combined.a),-lshaderc_combined,-lshaderc -lSPIRV-Tools-opt -lSPIRV-Tools)
else
SHADERC_LIBS ?= -lshaderc_combined $(shell pkg-config --libs spirv 2>/dev/null)
endif
LIBS = $(SHADERC_LIBS) -ljansson -lprotobuf-c -lstdc++ -lm -ldl -lpthread

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard $(1)))

KERNELS := $(wildcard stdlib/kernels/*.gpuc)
PRELUDE := $(sort $(wildcard compiler/prelude/*.gpuc))
SIMD := $(wildcard $(patsubst %,compiler/simd/%.h,types x86 avx2 avx512 neon portable arithmetic conversions access atomics))
COMPILER_FILES := $(sort $(wildcard include/gpuc.h support/* compiler/*.* compiler/*/*))
GENERATED := lexer prelude simd build_id onnx.pb-c $(patsubst stdlib/kernels/%.gpuc,kernel_%,$(KERNELS)) \
    $(patsubst compiler/standalone/%.h,standalone_%,$(wildcard compiler/standalone/*.h))
LIBRARY_OBJECTS := $(call objects,support/*.c compiler/*.c compiler/*/*.c runtime/*.c runtime/*/*.c stdlib/*.c stdlib/*/*.c) \
    $(GENERATED:%=$(BUILD)/generated/%.o)

.PHONY: all demo test coverage lint clean run-demo run-tests
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/gpuc $(BUILD)/libgpuc.so $(BUILD)/libgpuc.a

demo test:
	@tools/packages.sh build
	@$(MAKE) --no-print-directory -j$(JOBS) run-$(patsubst test,tests,$@)

# With TESTS, the counts of those suites are added to the last run's.
coverage:
	@$(if $(TESTS),,[ ! -d $(BUILD)/coverage ] || find $(BUILD)/coverage -name '*.gcda' -delete)
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/coverage CFLAGS='-O0 --coverage -fprofile-update=prefer-atomic'
	@tools/coverage.sh $(BUILD)/coverage 90 compiler runtime stdlib

lint:
	@tools/packages.sh build lint python
	@tools/lint.sh $(BUILD) $(LANGUAGE)

clean:
	rm -rf $(BUILD)

# ---- The library and the command

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	@echo "  cc    $<"
	@$(COMPILE) -c $< -o $@

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c
	@$(COMPILE) -c $< -o $@

$(BUILD)/generated/lexer.c: compiler/syntax/lexer.re
	@mkdir -p $(@D)
	@echo "  re2c  $<"
	@re2c -W -Werror --no-generation-date $< -o $@

$(BUILD)/generated/prelude.c: $(PRELUDE)
	@mkdir -p $(@D)
	@tools/embed.sh prelude $^ > $@

$(BUILD)/generated/simd.c: $(SIMD)
	@mkdir -p $(@D)
	@tools/embed.sh simd $^ > $@

$(BUILD)/generated/kernel_%.c: stdlib/kernels/%.gpuc
	@mkdir -p $(@D)
	@tools/embed.sh $* $< > $@

$(BUILD)/generated/standalone_%.c: compiler/standalone/%.h
	@mkdir -p $(@D)
	@tools/embed.sh standalone_$* $< > $@

# Cache keys include a digest of the compiler's source, so that no build uses another's entries.
$(BUILD)/generated/build_id.c: $(COMPILER_FILES)
	@mkdir -p $(@D)
	@cat $^ | sha256sum | tools/embed.sh build_id - > $@

$(BUILD)/libgpuc.so: $(LIBRARY_OBJECTS) packaging/exports.map
	@echo "  link  $@"
	@$(LINK) -shared -Wl,--version-script=packaging/exports.map -Wl,-soname,$(SONAME) $(LIBRARY_OBJECTS) $(LIBS) -o $@
	@ln -sf libgpuc.so $(@D)/$(SONAME)

# The archive holds one object whose internal names are local, so that they cannot clash with a program's own.
$(BUILD)/libgpuc.a: $(LIBRARY_OBJECTS)
	@echo "  ar    $@"
	@$(LD) -r $^ -o $(BUILD)/objects/gpuc.o
	@objcopy --localize-hidden $(BUILD)/objects/gpuc.o
	@rm -f $@ && $(AR) rcs $@ $(BUILD)/objects/gpuc.o

# The library hides its bounded reader, so the command links a copy.
$(BUILD)/gpuc: $(call objects,cli/*.c cli/*/*.c support/reader.c) $(BUILD)/libgpuc.a
	@echo "  link  $@"
	@$(LINK) $^ $(LIBS) -o $@

include examples/examples.mk bench/bench.mk tests/tests.mk tests/faults.mk packaging/packaging.mk python/python.mk
include stdlib/onnx/onnx.mk tests/onnx/onnx.mk bench/onnx/onnx.mk tests/fuzz/fuzz.mk tests/random/random.mk

-include $(shell find $(BUILD)/objects $(BUILD)/generated -name '*.d' 2>/dev/null)
