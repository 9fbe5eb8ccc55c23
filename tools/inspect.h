/* How `dlashim inspect` shows a loadable's tensors, of which the inputs come first. */
#pragma once

#include "command.h"

void tensors_as_text(const cudlaModuleTensorDescriptor *tensors, size_t inputs, size_t count);
/* Writes the members "inputs" and "outputs". */
void tensors_as_json(struct dls_json *json, const cudlaModuleTensorDescriptor *tensors,
                     size_t inputs, size_t count);
