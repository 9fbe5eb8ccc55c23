#include "conformance.h"

#include "formats/loadable.h"

uint8_t *
stand_in_loadable(size_t *size)
{
    static const char *const specs[] = {"left:int8:dla_hwc4:1x3x16x16", "right:fp16:chw16:1x3x8x8",
                                        "boxes:fp16:chw16:1x20x4x4",
                                        "mask:int8:dla_linear:1x1x8x60"};
    cudlaModuleTensorDescriptor tensors[DLS_COUNT(specs)];
    char reason[DLS_REASON_MAX];

    for (size_t i = 0; i < DLS_COUNT(specs); i++)
        if (!loadable_parse_spec(specs[i], &tensors[i], reason))
            return NULL;
    return loadable_write(tensors, 2, 2, size, reason);
}
