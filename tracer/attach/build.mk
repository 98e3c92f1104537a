$(eval $(call archive,attach,$(call objects,$(wildcard tracer/attach/*.c))))
