/* The fake CUDA runtime: a layer over the fake driver, which has nearly all of the state. */
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "core/core.h"

/* dlf_begin(), and then makes the primary context current if none is. */
int runtime_begin(const char *call);
/* Keeps an error for cudaGetLastError(). The driver's numbers are the runtime's too. */
cudaError_t runtime_result(int status);
