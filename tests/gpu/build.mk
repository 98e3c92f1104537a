ifdef HAVE_CUDA
SIGNING_KERNELS := $(BUILD)/tests/signing-kernels.fatbin
$(SIGNING_KERNELS): tests/gpu/programs/signing_kernels.cu tests/gpu/programs/signing_kernels.h
	$(call step,NVCC) $(NVCC) $(DEVICE_FLAGS) $(CUDA_GENCODE) -fatbin $< -o $@

DRIVER_LAUNCHES := $(addprefix $(BUILD)/tests/driver-launches-,linked opened per-thread)
$(BUILD)/tests/driver-launches-opened: DEFINES += -DOPENED
$(BUILD)/tests/driver-launches-per-thread: DEFINES += -DCUDA_API_PER_THREAD_DEFAULT_STREAM
$(DRIVER_LAUNCHES): tests/gpu/programs/driver_launches.c tests/gpu/programs/signing_kernels.h
	$(call step,CC) $(CC) $(HOST_CFLAGS) $(CUDA_CFLAGS) $(HOST_LDFLAGS) $< -o $@ \
		-L$(CUDA_ROOT)/lib64/stubs -L$(CUDA_ROOT)/lib/stubs -lcuda -ldl

FAULTY_KERNEL := $(BUILD)/tests/faulty-kernel
$(FAULTY_KERNEL): tests/gpu/programs/faulty_kernel.cu
	$(call step,NVCC) $(NVCC) $(DEVICE_FLAGS) $(CUDA_GENCODE) $< -o $@ -L$(CUDA_ROOT)/lib

TEST_PRODUCTS += $(SIGNING_KERNELS) $(DRIVER_LAUNCHES) $(FAULTY_KERNEL)
endif
