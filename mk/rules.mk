# Rules and helpers for the build.mk fragments. $(BUILD) is laid out like an installed tree, so
# programs find their libraries and data by the same relative paths in both.
OBJ := $(BUILD)/obj

# What `make`, `make test` and `make bench` build; fragments append to these.
PRODUCTS :=
TEST_PRODUCTS :=
BENCH_PRODUCTS :=
ARCHIVES :=

# $(call step,LABEL) starts a recipe line. V=1 shows whole commands.
step = $(if $(V),,@printf '  %-5s %s\n' $(1) $@ &&) mkdir -p $(@D) &&

# $(call sources,FOLDERS) and $(call objects,SOURCES)
sources = $(sort $(if $(wildcard $(1)),$(shell find $(wildcard $(1)) -name '*.c')))
objects = $(patsubst %.c,$(OBJ)/%.o,$(1))

compile = $(call step,CC) $(CC) $(HOST_CFLAGS) -MMD -MP -c $< -o $@
link = $(call step,LD) $(CC) $(HOST_LDFLAGS) -o $@ $(filter %.o,$^) \
	-Wl,--start-group $(filter %.a,$^) -Wl,--end-group $(SYSTEM_LIBS)

$(OBJ)/%.o: %.c
	$(compile)

# $(eval $(call archive,NAME,OBJECTS)) makes $(OBJ)/NAME.a, for eptrace and the unit tests.
define archive
ARCHIVES += $(OBJ)/$(1).a
$(OBJ)/$(1).a: $(2)
	$$(call step,AR) rm -f $$@ && $$(AR) rcs $$@ $$^
endef

# $(eval $(call stage,FILES,FROM,TO)) copies FILES from below FROM to below $(BUILD)/TO.
define stage
PRODUCTS += $(patsubst $(2)/%,$(BUILD)/$(3)/%,$(1))
$(patsubst $(2)/%,$(BUILD)/$(3)/%,$(1)): $(BUILD)/$(3)/%: $(2)/%
	$$(call step,COPY) cp $$< $$@
endef

# $(eval $(call shared_library,NAME,INPUTS,VERSION_SCRIPT,LIBS)) makes $(BUILD)/lib/libNAME.so.
SOVERSION := $(firstword $(subst ., ,$(VERSION)))
define shared_library
PRODUCTS += $(BUILD)/lib/lib$(1).so
$(BUILD)/lib/lib$(1).so.$(VERSION): $(2) $(3)
	@grep -q '_$(VERSION) {' $(3) || { echo "$(3) has no node for $(VERSION)" >&2; exit 1; }
	$$(link) -shared -Wl,-soname,lib$(1).so.$(SOVERSION),--version-script=$(3) \
		-Wl,-rpath,'$$$$ORIGIN' -L$(BUILD)/lib $(4)
$(BUILD)/lib/lib$(1).so: $(BUILD)/lib/lib$(1).so.$(VERSION)
	@ln -sf $$(<F) $$@.$(SOVERSION) && ln -sf $$(<F) $$@
endef

.SECONDARY:
