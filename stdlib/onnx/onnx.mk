# The importer's schema, which protobuf-c turns into C.
SCHEMA := $(BUILD)/generated/onnx.pb-c

$(SCHEMA).c: stdlib/onnx/onnx.proto
	@mkdir -p $(@D)
	@echo "  proto $<"
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(call objects,stdlib/onnx/*.c): $(SCHEMA).c
$(call objects,stdlib/onnx/*.c): LANGUAGE += -isystem $(BUILD)/generated

# clang-tidy reads its header.
.PHONY: schema
lint: schema
lint: LANGUAGE += -isystem $(BUILD)/generated
schema:
	@tools/packages.sh build
	@$(MAKE) --no-print-directory -s $(SCHEMA).c
