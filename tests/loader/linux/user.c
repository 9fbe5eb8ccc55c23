/* Like TensorRT, a library that was linked against the vendor's, and imports versioned names. */
#include <inttypes.h>
#include <stdio.h>

#include <cudla.h>

void user_count(void);

void
user_count(void)
{
    uint64_t engines = 0;
    cudlaStatus status = cudlaDeviceGetCount(&engines);

    printf("count: status %d, %" PRIu64 " engines\n", (int)status, engines);
}
