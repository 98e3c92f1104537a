MAKE_RACK := $(BUILD)/bench/analyzer/make-rack
BENCH_PRODUCTS += $(MAKE_RACK)
$(MAKE_RACK): $(OBJ)/bench/analyzer/make_rack.o $(OBJ)/cli.a $(ARCHIVES)
	$(link)

.PHONY: bench-analyzer
bench-analyzer: $(BUILD)/bin/eptrace $(MAKE_RACK) ## time analyze on a rack's dumps, beside sqlite3's .import
	python3 bench/analyzer/scale.py --build $(BUILD)
