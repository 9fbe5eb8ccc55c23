# Written for a Jetson Orin. It knows nothing of dlashim.
lights: lights.cu
	nvcc -O2 -g -gencode arch=compute_87,code=sm_87 -o $@ $< -lcudla
