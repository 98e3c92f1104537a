$(eval $(call archive,analyzer-log,$(call objects,$(call sources,analyzer/log))))

# EMBED_FILE reads these.
$(OBJ)/analyzer/log/log.o: analyzer/log/schema.sql $(wildcard analyzer/log/rules/*.sql)
