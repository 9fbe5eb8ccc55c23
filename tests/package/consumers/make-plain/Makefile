# A project written for a Jetson, which knows nothing of dlashim. It replaces the usual variables,
# names the static runtime, and compiles its kernel to machine code alone.
CUDA_PATH ?= /usr/local/cuda
CFLAGS = -I$(CUDA_PATH)/include
LDFLAGS = -L$(CUDA_PATH)/lib64

hybrid: hybrid.c
	$(CC) $(CFLAGS) -o $@ $< $(LDFLAGS) -lcudla -lcudart_static

standalone: standalone.c
	$(CC) $(CFLAGS) -o $@ $< $(LDFLAGS) -lcudla -lnvscibuf -lnvscisync -lnvscicommon

pipeline: pipeline.c kernel.cu
	$(CUDA_PATH)/bin/nvcc -gencode arch=compute_87,code=sm_87 -o $@ $^ -lcudla -lcuda
