# make lint-web, make format-web    Biome, from npm, on the page's script and styles

DASHBOARD_PAGE := $(wildcard broker/dashboard/page/*)
BIOME := tests/lint/node_modules/.bin/biome
BIOME_ARGUMENTS := --config-path=tests/lint $(filter-out %.svg,$(DASHBOARD_PAGE))

.PHONY: lint-web format-web

# The assembler reads these, so the compiler cannot list them.
$(call objects,broker/dashboard/assets.c): $(DASHBOARD_PAGE)

$(BIOME): tests/lint/package-lock.json
	@cd tests/lint && npm ci --silent --prefer-offline --ignore-scripts --no-audit
	@touch $@

linters: lint-web
lint-web: $(BIOME)
	@$(BIOME) ci --error-on-warnings --colors=off $(BIOME_ARGUMENTS)

format-web: $(BIOME)
	@$(BIOME) check --write $(BIOME_ARGUMENTS)
