$(BUILD)/onnx-runner: $(call objects,tests/onnx/runner.c tests/onnx_cases.c) $(LIBRARY_OBJECTS)
	@echo "  link  $@"
	@$(LINK) $^ $(LIBS) -o $@
