# Each fuzz_NAME.c is a libFuzzer target, started from the inputs in seeds/NAME. The verdict's
# are the dump's.
FUZZ_SOURCES := $(wildcard tests/fuzz/fuzz_*.c)
FUZZ_NAMES ?= $(FUZZ_SOURCES:tests/fuzz/fuzz_%.c=%)
FUZZ_FLAGS ?= -max_total_time=600
FUZZ_BUILD := $(BUILD)/fuzz

.PHONY: fuzz fuzz-objects fuzz-programs fuzz-build $(FUZZ_NAMES:%=fuzz-run-%)
fuzz-objects: $(call objects,$(FUZZ_SOURCES))
fuzz-programs: $(FUZZ_NAMES:%=$(BUILD)/fuzz_%)

$(BUILD)/fuzz_%: $(OBJ)/tests/fuzz/fuzz_%.o $(ARCHIVES)
	$(link) -fsanitize=fuzzer

fuzz-build:
	@$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang SANITIZE=address,undefined,fuzzer-no-link NVCC= MPICC= \
		WERROR= fuzz-programs

fuzz: $(FUZZ_NAMES:%=fuzz-run-%) ## fuzz each parser for ten minutes; needs clang

$(FUZZ_NAMES:%=fuzz-run-%): fuzz-run-%: fuzz-build
	mkdir -p $(FUZZ_BUILD)/corpus/$*
	EPTRACE_ADAPTERS=adapters:tests/gpu/adapters $(FUZZ_BUILD)/fuzz_$* $(FUZZ_FLAGS) \
		-timeout=20 -close_fd_mask=3 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$* \
		$(wildcard tests/fuzz/seeds/$(*:verdict=dump))
