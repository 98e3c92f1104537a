# The timing loop that the GPU benchmarks share. It is no part of the product.
$(OBJ)/rounds.a: $(call objects,$(call sources,bench/rounds))
	$(call step,AR) rm -f $@ && $(AR) rcs $@ $^
