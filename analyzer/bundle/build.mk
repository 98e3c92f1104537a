ifneq ($(wildcard analyzer/dump/dump.h),)
$(eval $(call archive,analyzer-bundle,$(call objects,$(call sources,analyzer/bundle))))
endif
