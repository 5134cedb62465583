# Builds bin/reaction, with Open MPI or MPICH. For another machine's GPU: make ARCH=sm_90
# Without mpicc: make MPI_FLAGS='-I/opt/mpi/include -L/opt/mpi/lib -lmpi'
NVCC ?= $(or $(shell command -v nvcc),/usr/local/cuda/bin/nvcc)
ARCH ?= native
MPICC ?= mpicc
MPI_FLAGS ?= $(filter -I% -L% -l%,$(subst ",,$(shell $(MPICC) -show)))
RUN_PATH = $(patsubst -L%,-Xlinker -rpath=%,$(filter -L%,$(MPI_FLAGS)))

bin/reaction: reaction.cu
	@mkdir -p bin
	$(NVCC) -O2 -std=c++17 -arch=$(ARCH) -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX -o $@ $< \
	  $(MPI_FLAGS) $(RUN_PATH)

clean:
	rm -rf bin

.PHONY: clean
