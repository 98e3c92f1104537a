REPRO_OPTIONS := $(call objects,cli/repro/options.c cli/repro/option_table.c cli/repro/help.c)

PRODUCTS += $(BUILD)/bin/eptrace-repro
$(BUILD)/bin/eptrace-repro: $(OBJ)/cli/repro/eptrace-repro.o $(REPRO_OPTIONS) $(ARCHIVES)
	$(link)

ifdef HAVE_MPI
PRODUCTS += $(BUILD)/libexec/eptrace/eptrace-rank
$(BUILD)/libexec/eptrace/eptrace-rank: $(call objects,cli/repro/eptrace-rank.c $(REPRO_MPI_SOURCES)) \
		$(REPRO_OPTIONS) $(ARCHIVES)
	$(link) $(MPI_LIBS)
endif

$(eval $(call stage,scripts/demo.sh,scripts,share/eptrace))

.PHONY: demo
demo: all ## wedge four ranks, print the verdict, and run the same calls with the fix
	@$(BUILD)/share/eptrace/demo.sh $(BUILD)/demo
