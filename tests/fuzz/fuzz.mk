# make fuzz       runs each fuzzer for SECONDS (default 10); ONLY=text picks those with that name
#
# Each tests/fuzz/fuzz_NAME.c is one libFuzzer program. Only the parsers are compiled again, with
# clang, coverage and sanitizers; whatever else they call comes from the plain build.

FUZZ_SECONDS := $(or $(SECONDS),10)
FUZZ_CC ?= clang
FUZZ := $(BUILD)/fuzz
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*$(ONLY)*.c))
FUZZ_FLAGS := -O1 -g -pthread -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZED_SOURCES := $(wildcard src/wire/*.c src/config/*.c nodes/datanode/volume/*.c) \
	src/base/text.c src/net/address.c src/protocol/path.c src/protocol/names.c broker/zeromq/commands.c \
	nodes/namenode/journal.c nodes/namenode/cluster/records.c \
	broker/http/syntax.c $(wildcard broker/s3/signature/*.c)
FUZZ_SUPPORT := tests/fuzz/support.c $(addprefix tests/support/,fake_disk.c forgery.c test.c)

.PHONY: fuzz fuzzers run-fuzzers $(addprefix run-fuzzer/,$(FUZZ_NAMES))

$(FUZZ)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC   $< (for fuzzing)"
	@$(FUZZ_CC) $(LANGUAGE) $(WARNINGS) $(FUZZ_FLAGS) -MMD -MP $(CPPFLAGS) -c $< -o $@

# The linker takes from the archives only the modules that it does not have yet.
$(FUZZ)/fuzz_%: $(FUZZ)/obj/tests/fuzz/fuzz_%.o $(call objects,$(FUZZ_SUPPORT)) \
		$(patsubst %.c,$(FUZZ)/obj/%.o,$(FUZZED_SOURCES)) $(SERVER_ARCHIVE) $(LIB_ARCHIVE)
	@echo "  LINK $@"
	@$(FUZZ_CC) $(FUZZ_FLAGS) $^ $(call libraries,$(TEST_PACKAGES)) -o $@

fuzz:
	@$(INSTALL_PACKAGES) build test fuzz
	@$(MAKE) $(IN_PARALLEL) --output-sync SANITIZE= run-fuzzers

fuzzers: $(addprefix $(FUZZ)/fuzz_,$(FUZZ_NAMES))
run-fuzzers: $(addprefix run-fuzzer/,$(FUZZ_NAMES))

# The corpus is kept, so each run goes on from the last.
$(addprefix run-fuzzer/,$(FUZZ_NAMES)): run-fuzzer/%: $(FUZZ)/fuzz_%
	@mkdir -p $(FUZZ)/corpus/$*
	@SEEDS=$(FUZZ)/corpus/$* $< -max_total_time=$(FUZZ_SECONDS) -max_len=10000 -timeout=60 \
		-close_fd_mask=2 -artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus/$* >$(FUZZ)/$*.log 2>&1 \
		|| { tail -n 60 $(FUZZ)/$*.log; exit 1; }
	@echo "fuzz_$*: $$(tail -n 1 $(FUZZ)/$*.log)"

-include $(shell find $(FUZZ)/obj -name '*.d' 2>/dev/null)
