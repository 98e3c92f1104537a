CONFUSION := $(BUILD)/bench/confusion
BENCH_PRODUCTS += $(CONFUSION)
TEST_PRODUCTS += $(CONFUSION)

$(CONFUSION): $(call objects,$(call sources,bench/confusion)) $(OBJ)/cli.a $(ARCHIVES)
	$(link)

.PHONY: bench-confusion
bench-confusion: $(CONFUSION) ## judge the analyzer on 3,000 simulated runs
	$(CONFUSION)
