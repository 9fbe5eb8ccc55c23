/* Two ways to speak of a loadable: its tensors as JSON, and its bytes as one number. */
#include "loadable.h"

#include <string.h>

#include <dlashim/layout.h>

#include "hash.h"

void
loadable_tensor_as_json(struct dls_json *json, size_t index,
                        const cudlaModuleTensorDescriptor *tensor)
{
    dls_json_open(json, NULL, '{');
    dls_json_unsigned(json, "index", index);
    dls_json_string(json, "name", tensor->name);
    dls_json_string(json, "type", dlashim_tensor_type_name(tensor));
    dls_json_string(json, "format", dlashim_tensor_format_name(tensor));
    dls_json_unsigned(json, "size", tensor->size);
    dls_json_unsigned(json, "n", tensor->n);
    dls_json_unsigned(json, "c", tensor->c);
    dls_json_unsigned(json, "h", tensor->h);
    dls_json_unsigned(json, "w", tensor->w);
    dls_json_open(json, "stride", '[');
    for (size_t i = 0; i < DLS_COUNT(tensor->stride); i++)
        dls_json_unsigned(json, NULL, tensor->stride[i]);
    dls_json_close(json, ']');
    dls_json_unsigned(json, "dataFormat", tensor->dataFormat);
    dls_json_unsigned(json, "dataType", tensor->dataType);
    dls_json_unsigned(json, "dataCategory", tensor->dataCategory);
    dls_json_unsigned(json, "pixelFormat", tensor->pixelFormat);
    dls_json_unsigned(json, "pixelMapping", tensor->pixelMapping);
    dls_json_close(json, '}');
}

uint64_t
loadable_hash(const void *bytes, size_t size)
{
    uint64_t hash = size;

    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;

        memcpy(&word, (const char *)bytes + at,
               size - at < sizeof(word) ? size - at : sizeof(word));
        hash = dlf_mix(hash, word);
    }
    return hash;
}
