$(eval $(call archive,model,$(call objects,$(call sources,repro/model))))
