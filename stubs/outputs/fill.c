#include "fill.h"

#include <string.h>

void
outputs_fill(const dlashim_fake_task *facts, bool echo)
{
    size_t period = echo && facts->input_count ? facts->inputs[0].descriptor->size : 0;

    for (size_t i = 0; i < facts->output_count; i++) {
        uint8_t *bytes = facts->outputs[i].bytes;
        size_t size = facts->outputs[i].descriptor->size;

        if (!period)
            memset(bytes, 0, size);
        for (size_t at = 0; period && at < size; at += period)
            memmove(bytes + at, facts->inputs[0].bytes, size - at < period ? size - at : period);
    }
}
