ifdef HAVE_CUDA
$(OBJ)/bench/step/sampler.o: bench/step/sampler.cu
	$(call step,NVCC) $(NVCC) $(DEVICE_FLAGS) $(CUDA_GENCODE) -MMD -MP -c $< -o $@

STEP_SAMPLER := $(BUILD)/bench/step/step-sampler
BENCH_PRODUCTS += $(STEP_SAMPLER)
$(STEP_SAMPLER): $(OBJ)/bench/step/sampler.o $(OBJ)/rounds.a $(ARCHIVES)
	$(link) -L$(CUDA_ROOT)/lib64 -L$(CUDA_ROOT)/lib -lcudart_static -lrt -lstdc++ \
		-Wl,--export-dynamic-symbol=ncclAllGather

.PHONY: bench-step
bench-step: all $(STEP_SAMPLER) ## time a model-like step, traced against untraced; needs a GPU
	python3 bench/step/overhead.py --build $(BUILD)
	python3 bench/step/overhead.py --build $(BUILD) --ranks 4 --seconds 40
endif

.PHONY: bench-deepep
bench-deepep: all | $(DEEPEP_INSTALLED) ## the same with DeepEP's low-latency kernels; needs a GPU
	python3 bench/step/overhead.py --build $(BUILD) --deepep '$(DEEPEP_PYTHON)'
