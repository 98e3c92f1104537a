# Both wheels own the Python package nccl.ep, so each gets a folder of its own.
NCCL_EP_WHEELS := $(abspath $(BUILD))/nccl-ep
NCCL_REQUIREMENTS := nvidia-nccl-cu13==2.30.7 'cuda-bindings~=13.0'

$(NCCL_EP_WHEELS)/nccl4py:
	scripts/install-wheels.sh $@ nccl4py==0.3.1 $(NCCL_REQUIREMENTS)

$(NCCL_EP_WHEELS)/nccl-extensions: | $(NCCL_EP_WHEELS)/nccl4py
	scripts/install-wheels.sh $@ nccl-extensions==0.1.0 $(NCCL_REQUIREMENTS)

ifeq ($(EPTRACE_NCCL_EP),)
NCCL_EP_INSTALLED := $(NCCL_EP_WHEELS)/nccl4py $(NCCL_EP_WHEELS)/nccl-extensions
NCCL_EP_TESTED := $(NCCL_EP_WHEELS)/nccl4py:$(NCCL_EP_WHEELS)/nccl-extensions
else
NCCL_EP_TESTED := $(EPTRACE_NCCL_EP)
endif

.PHONY: test-nccl-ep
test-nccl-ep: all | $(NCCL_EP_INSTALLED) ## trace NCCL EP's wheels, or EPTRACE_NCCL_EP, on a GPU
	EPTRACE_NCCL_EP='$(NCCL_EP_TESTED)' $(pytest) tests/nccl_ep
