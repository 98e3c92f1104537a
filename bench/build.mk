.PHONY: bench-programs
.SECONDEXPANSION:
bench-programs: all $$(BENCH_PRODUCTS) ## build the benchmarks
