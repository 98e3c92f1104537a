THREAD_RANKS := $(BUILD)/bench/thread-ranks
BENCH_PRODUCTS += $(THREAD_RANKS)

$(THREAD_RANKS): $(call objects,bench/repro/thread_ranks.c tests/unit/lib/thread_network.c \
		cli/repro/options.c cli/repro/option_table.c) $(OBJ)/cli.a $(ARCHIVES)
	$(link)

.PHONY: bench-race
bench-race: all $(THREAD_RANKS) $(BUILD)/bench/lib/printf-parity.fatbin ## on a GPU: does tracing hide a race?
	python3 bench/repro/race.py --build $(BUILD)
