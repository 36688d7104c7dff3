# make chaos [SEED=n] [SECONDS=n]   works a cluster while breaking it, and checks every promise:
# first with one NameNode, then with failover. CASE='*failover*' picks the second.

CHAOS_PROGRAM := $(BUILD)/tests/chaos/test_chaos

$(SUPPORT_ARCHIVE): $(call objects,$(filter-out tests/chaos/test_%,$(call sources,tests/chaos)))

.PHONY: chaos

# Under another name, since SECONDS is the shell's own.
chaos:
	@$(INSTALL_PACKAGES) build test
	@$(MAKE) $(IN_PARALLEL) $(CHAOS_PROGRAM)
	@SEED="$(SEED)" CHAOS_SECONDS="$(SECONDS)" $(CHAOS_PROGRAM)
