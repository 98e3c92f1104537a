# Compilers, flags and optional dependencies. NVCC= and MPICC= build without CUDA and without MPI.
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

ifeq ($(origin NVCC),undefined)
NVCC := $(firstword $(shell command -v nvcc) $(wildcard $(CUDA_HOME)/bin/nvcc /usr/local/cuda/bin/nvcc))
endif
ifneq ($(NVCC),)
HAVE_CUDA := 1
CUDA_ROOT := $(abspath $(dir $(realpath $(NVCC)))..)
CUDA_CFLAGS := -isystem $(CUDA_ROOT)/include -isystem $(CUDA_ROOT)/extras/CUPTI/include
ifeq ($(origin CUDA_ARCHS),undefined)
CUDA_ARCHS := $(patsubst sm_%,%,$(filter sm_90 sm_100,$(shell $(NVCC) --list-gpu-code)))
endif
# The PTX lets GPUs that are newer than the listed ones run the kernels too.
CUDA_GENCODE := $(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	-gencode arch=compute_$(firstword $(CUDA_ARCHS)),code=compute_$(firstword $(CUDA_ARCHS))
endif

ifeq ($(origin MPICC),undefined)
MPICC := $(shell command -v mpicc)
endif
ifneq ($(MPICC),)
HAVE_MPI := 1
MPI_CFLAGS := $(addprefix -isystem ,$(shell $(MPICC) --showme:incdirs))
MPI_LIBS := $(shell $(MPICC) --showme:link)
endif

ifdef SANITIZE
SANITIZER_FLAGS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

# CI sets WERROR=1; elsewhere a newer compiler's warning should not stop a user's build.
WARNINGS := -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
INCLUDES := -I. -Itracer/include -Ilib/include
FEATURES := -D_GNU_SOURCE -DEPTRACE_VERSION='"$(VERSION)"' $(if $(HAVE_CUDA),-DHAVE_CUDA) \
	$(if $(HAVE_MPI),-DHAVE_MPI)
HOST_CFLAGS = -std=c11 -fPIC -fvisibility=hidden -pthread $(WARNINGS) $(INCLUDES) $(FEATURES) \
	$(DEFINES) $(SANITIZER_FLAGS) $(CPPFLAGS) $(CFLAGS)
HOST_LDFLAGS = -pthread -Wl,--as-needed $(SANITIZER_FLAGS) $(LDFLAGS)
DEVICE_FLAGS = -std=c++20 -O3 -lineinfo $(INCLUDES) $(DEFINES) $(if $(WERROR),-Werror all-warnings) \
	$(addprefix -Xcompiler ,$(WARNINGS))
ANALYZER_LIBS := -lsqlite3 -larchive -lpcre2-8 -ldw -lelf -lzstd -lz -l:libstdc++.so.6
SYSTEM_LIBS := $(ANALYZER_LIBS) -lm -ldl

NEEDED_HEADERS := sqlite3.h archive.h pcre2.h zstd.h zlib.h elfutils/libdw.h
ifneq ($(shell $(CC) $(CPPFLAGS) -DPCRE2_CODE_UNIT_WIDTH=8 $(NEEDED_HEADERS:%=-include %) \
	-E -xc /dev/null >/dev/null 2>&1 || echo missing),)
$(warning $(CC) cannot find all of $(NEEDED_HEADERS); `make deps` installs them)
endif
