$(eval $(call archive,supervisor,$(call objects,$(call sources,tracer/supervisor))))
