/*
 * What the fake runtime needs of the fake driver, and the driver's public API cannot say. Those
 * that return a status expect the caller to have begun a call.
 */
#pragma once

#include <cuda.h>

#include <stdbool.h>

/* dlf_begin() for one of the few calls that a host function may make. */
int dlf_cuda_begin_anywhere(const char *call);
/* cuInit(), which a host function may need too. */
void dlf_cuda_start(void);
/* Starts the primary context and makes it current. Unless `always`, another that is current stays.
 */
int dlf_cuda_use_primary(bool always);
/* Sets whether a NULL stream is this thread's own default stream, and returns the old setting. */
bool dlf_cuda_default_to_per_thread(bool per_thread);
/* What a function that the fake lacks does. `successor` is the symbol to call instead, or NULL. */
int dlf_cuda_lacks(const char *name, const char *successor);
/* Fills in a cudaDeviceProp with the layout of CUDA 11, 12 or 13. */
int dlf_cuda_get_properties(void *properties, CUdevice device, int release);

/* ---- What nvcc's generated code registers. These take the lock, and read no option. ---- */

struct dlf_binary;

enum dlf_symbol_kind {
    DLF_SYMBOL_KERNEL,
    DLF_SYMBOL_VARIABLE,
    DLF_SYMBOL_CONSTANT,
    DLF_SYMBOL_MANAGED /* its host address is that of a pointer, which the driver sets */
};

/* `image` and each name are borrowed until the binary is removed. NULL if out of memory. */
struct dlf_binary *dlf_cuda_add_binary(const void *image);
void dlf_cuda_add_symbol(struct dlf_binary *binary, enum dlf_symbol_kind kind,
                         const void *host_address, const char *name, size_t size);
void dlf_cuda_remove_binary(struct dlf_binary *binary);

/* ---- And what it stands for ---- */

int dlf_cuda_set_managed_pointers(struct dlf_binary *binary);
/* `kernel` is a kernel's host function, or a handle of the driver's. */
int dlf_cuda_find_kernel(CUfunction *function, const void *kernel);
/* Whether a launch may have so many blocks and threads. */
bool dlf_cuda_is_launch_shape(const unsigned grid[3], const unsigned block[3]);
/* Gives the variable's memory in the current context. */
int dlf_cuda_find_variable(CUdeviceptr *memory, size_t *size, const void *host_address);
