HOST_TIME := $(BUILD)/bench/attach/host-time
BENCH_PRODUCTS += $(HOST_TIME)
$(HOST_TIME): $(OBJ)/bench/attach/host_time.o $(OBJ)/rounds.a $(ARCHIVES)
	$(link)

.PHONY: bench-host-time
bench-host-time: all $(HOST_TIME) ## time what tracing adds to an NCCL EP call on the host; needs a GPU
	python3 bench/attach/host_time.py --build $(BUILD)
