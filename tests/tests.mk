# Each tests/FOLDER/test_NAME.c is one cmocka program, $(BUILD)/tests/FOLDER/test_NAME.

TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c))
SUPPORT_ARCHIVE := $(BUILD)/obj/support.a

$(SUPPORT_ARCHIVE): $(call objects,$(call sources,tests/support))

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(SUPPORT_ARCHIVE) $(CLI_ARCHIVE) $(SERVER_ARCHIVE) \
		$(LIB_ARCHIVE)
	@mkdir -p $(@D)
	@echo "  LINK $@"
	@$(LINK) $^ $(call libraries,$(TEST_PACKAGES)) -o $@

# Tests with real processes run the programs of their own build.
$(filter-out $(BUILD)/tests/unit/%,$(TEST_PROGRAMS)): | $(BUILD)/bin/shoald \
	$(if $(wildcard client/cli/main.c),$(BUILD)/bin/shoal)
