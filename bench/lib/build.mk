LIBRARY_TIME := $(BUILD)/bench/lib/library-time
BENCH_PRODUCTS += $(LIBRARY_TIME)
$(LIBRARY_TIME): $(OBJ)/bench/lib/library_time.o $(OBJ)/rounds.a $(ARCHIVES)
	$(link)

.PHONY: bench-tracing bench-library
bench-tracing: all $(LIBRARY_TIME) ## time libepref traced and untraced; needs a GPU
	@dumps=$$(mktemp -d) && trap 'rm -rf "$$dumps"' EXIT && for ring in device mapped; do \
		echo "Ring: $$ring" && $(BUILD)/bin/eptrace run --layers none --ring $$ring \
			--ring-size 1M --out "$$dumps" -- $(LIBRARY_TIME) traced || exit; \
	done

bench-library: $(LIBRARY_TIME) ## time libepref beside the installed NCCL EP; needs a GPU
	$(LIBRARY_TIME) nccl-ep
