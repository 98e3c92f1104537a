HOST_TIME := $(BUILD)/bench/attach/host-time
BENCH_PRODUCTS += $(HOST_TIME)
$(HOST_TIME): $(OBJ)/bench/attach/host_time.o $(OBJ)/ring.a
	$(link)
