$(eval $(call archive,analyzer-bundle,$(call objects,$(call sources,analyzer/bundle))))
