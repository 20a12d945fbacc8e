# The fuzzers of the parsers. docs/trust.md describes them.
FUZZERS ?= kernel table npy safetensors tokenizer onnx cache
FUZZ_SECONDS ?= 600
FUZZ_CORPUS ?= $(BUILD)/corpus

# tests/fuzz has its own tools in place of the C compiler and shaderc, and its own messages in place of the command's.
FUZZER_OBJECTS := $(filter-out %/libfuzzer.o %/replay.o %/emit/native.o %/emit/spirv.o %/cli/main.o %/cli/report.o, \
    $(call objects,tests/fuzz/*.c tests/onnx_writer.c cli/*.c cli/*/*.c) $(LIBRARY_OBJECTS))
FUZZER_LIBS := -ljansson -lprotobuf-c -lm -ldl -lpthread

$(call objects,tests/fuzz/onnx_mutate.c): $(SCHEMA).c
$(call objects,tests/fuzz/onnx_mutate.c): LANGUAGE += -isystem $(BUILD)/generated

run-tests: $(BUILD)/fuzz-replay
$(BUILD)/fuzz-replay: $(call objects,tests/fuzz/replay.c) $(FUZZER_OBJECTS)
	@echo "  link  $@"
	@$(LINK) $^ $(FUZZER_LIBS) -o $@

$(BUILD)/libfuzzer: $(call objects,tests/fuzz/libfuzzer.c) $(FUZZER_OBJECTS)
	@echo "  link  $@"
	@$(LINK) -fsanitize=fuzzer $^ $(FUZZER_LIBS) -o $@

.PHONY: fuzz fuzz-parsers
fuzz: fuzz-parsers fuzz-programs

fuzz-parsers:
	@tools/packages.sh build fuzz onnx
	@$(QUIET_MAKE) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=fuzzer-no-link,address,undefined \
	    CFLAGS='-O1 -gline-tables-only' $(BUILD)/fuzz/libfuzzer
	@printf '%s\n' $(FUZZERS) | xargs -P $(JOBS) -n 1 tests/fuzz/run.sh $(BUILD)/fuzz/libfuzzer $(FUZZ_CORPUS) $(FUZZ_SECONDS)
