$(eval $(call archive,ptx,$(call objects,$(call sources,tracer/ptx))))
