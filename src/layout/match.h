/* Matching a name that a user or a model gives with the tensors of a loadable. */
#pragma once

#include <stdbool.h>

#include <cudla.h>

/* Whether `name` is the loadable's `tensor`, give or take TensorRT's final apostrophe. */
bool dls_names_tensor(const char *name, const char *tensor);
/* The index of the tensor that `name` means, or -1. */
int dls_find_tensor(const char *name, const cudlaModuleTensorDescriptor *tensors, size_t count);
