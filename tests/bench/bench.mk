# make bench [ONLY=small,grid,...]   measures; docs/performance.md has the sections and options
# make bench-docs                    puts the latest results in that page

BENCH_TOOLS := $(addprefix $(BUILD)/tests/bench/,http_load numbered_load step_load directory_times)
BENCH_RESULTS := $(BUILD)/bench/results.json

.PHONY: bench bench-docs

$(BENCH_TOOLS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/tests/bench/tool.o $(CLI_ARCHIVE) \
		$(LIB_ARCHIVE)
	@mkdir -p $(@D)
	@echo "  LINK $@"
	@$(LINK) $^ $(call libraries,$(CLI_PACKAGES)) -o $@

test-programs: $(BUILD)/tests/bench/http_load $(BUILD)/tests/bench/step_load

bench:
	@$(INSTALL_PACKAGES) build bench
	@$(MAKE) $(IN_PARALLEL) --silent all $(BENCH_TOOLS)
	@$(PYTHON) tests/bench/run_bench.py --build "$(BUILD)" --results "$(BENCH_RESULTS)" \
		$(if $(ONLY),--only "$(ONLY)") $(if $(EFFORT),--effort "$(EFFORT)") \
		$(if $(FILES),--files "$(FILES)") $(if $(TREE),--tree "$(TREE)") \
		$(if $(SCRATCH),--scratch "$(SCRATCH)")

bench-docs:
	@$(PYTHON) tests/bench/page.py "$(BENCH_RESULTS)" docs/performance.md
