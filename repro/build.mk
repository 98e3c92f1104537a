REPRO_MPI_SOURCES := $(wildcard repro/rank/mpi_*.c)
REPRO_SOURCES := $(filter-out $(REPRO_MPI_SOURCES),$(call sources,$(addprefix repro/,plan workload rank launch)))

$(eval $(call archive,repro,$(call objects,$(REPRO_SOURCES))))
$(call objects,$(REPRO_MPI_SOURCES)): DEFINES += $(MPI_CFLAGS)

$(eval $(call stage,$(wildcard repro/deepep/*.py),repro,share/eptrace/repro))

ifdef HAVE_CUDA
PRODUCTS += $(BUILD)/lib/eptrace/repro-step.fatbin
$(BUILD)/lib/eptrace/repro-step.fatbin: repro/workload/step.cu $(wildcard repro/workload/*.h tracer/include/eptrace/*.h)
	$(call step,NVCC) $(NVCC) $(DEVICE_FLAGS) $(CUDA_GENCODE) -fatbin $< -o $@
endif
