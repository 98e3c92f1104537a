.PHONY: bench-flashinfer
bench-flashinfer: all ## time the FlashInfer of EPTRACE_FLASHINFER_PYTHON with probes and without; needs a GPU
	python3 bench/flashinfer/overhead.py $(BUILD) '$(or $(EPTRACE_FLASHINFER_PYTHON),python3)'
