# The wheel needs one release of PyTorch, and a newer NCCL than that asks for.
DEEPEP_VENV := $(abspath $(BUILD))/deepep
DEEPEP_PYTHON := $(or $(EPTRACE_DEEPEP_PYTHON),$(DEEPEP_VENV)/bin/python)

$(DEEPEP_VENV)/installed:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet sgl-deep-ep==0.1.2 numpy
	$(@D)/bin/pip install --quiet --no-deps nvidia-nccl-cu13==2.30.7
	touch $@

DEEPEP_INSTALLED := $(if $(EPTRACE_DEEPEP_PYTHON),,$(DEEPEP_VENV)/installed)

.PHONY: test-deepep
test-deepep: all | $(DEEPEP_INSTALLED) ## trace DeepEP's wheel, or EPTRACE_DEEPEP_PYTHON's, on a GPU
	EPTRACE_DEEPEP_PYTHON='$(DEEPEP_PYTHON)' $(pytest) tests/deepep
