# Builds the queue's CUDA programs into bin/. For another machine's GPU: make ARCH=sm_90
NVCC ?= $(or $(shell command -v nvcc),/usr/local/cuda/bin/nvcc)
ARCH ?= native

all: $(patsubst %.cu,bin/%,$(wildcard *.cu))

bin/%: %.cu common.cuh
	@mkdir -p bin
	$(NVCC) -O2 -std=c++17 -arch=$(ARCH) -o $@ $<

clean:
	rm -rf bin

.PHONY: all clean
