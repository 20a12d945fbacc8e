# Random programs, against plain C and Node.js; see docs/trust.md. The linker's wrap lets it see what each pass changes.
$(BUILD)/random-programs: $(call objects,tests/random/*.c) $(LIBRARY_OBJECTS)
	@echo "  link  $@"
	@$(LINK) -Wl,--wrap=ir_verify $^ $(LIBS) -o $@

$(BUILD)/tests: | $(BUILD)/random-programs

# COUNT programs from the seed SEED on. PASS keeps only the kernels that one pass changes.
.PHONY: fuzz-programs
fuzz-programs:
	@tools/packages.sh build fuzz
	@$(QUIET_MAKE) $(BUILD)/random-programs
	@$(BUILD)/random-programs -n $(or $(COUNT),20000) -s $(or $(SEED),1) $(if $(PASS),-p $(PASS))
