ANALYZER_SOURCES := $(wildcard analyzer/*.c) \
	$(call sources,$(addprefix analyzer/,common dump match rules store verdict))
$(eval $(call archive,analyzer,$(call objects,$(ANALYZER_SOURCES))))

# EMBED_FILE reads these.
$(call objects,$(shell grep -l EMBED_FILE $(ANALYZER_SOURCES))): \
	$(wildcard analyzer/*.sql $(addsuffix /*.sql,$(addprefix analyzer/,rules/* verdict)))
