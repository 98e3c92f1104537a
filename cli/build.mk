COMMAND_SOURCES := $(sort $(wildcard cli/commands/*.c))
COMMAND_NAMES := $(basename $(notdir $(COMMAND_SOURCES)))

$(eval $(call archive,cli,$(call objects,$(filter-out cli/eptrace.c,$(wildcard cli/*.c)))))

$(OBJ)/cli/eptrace.o: DEFINES += -DCOMMANDS='$(foreach name,$(COMMAND_NAMES),COMMAND($(name)))'
$(OBJ)/cli/eptrace.o: $(wildcard cli/commands)

PRODUCTS += $(BUILD)/bin/eptrace
$(BUILD)/bin/eptrace: $(call objects,cli/eptrace.c $(COMMAND_SOURCES)) $(ARCHIVES)
	$(link)
