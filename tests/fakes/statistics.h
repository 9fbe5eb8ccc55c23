/* The results of these are for test_free(). */
#pragma once

#include <cudlaExternalEtbl.hpp>

#include "explained.h"

static inline unsigned char *
statistics_of_a_task(struct rig *rig)
{
    cudlaModuleTensorDescriptor tensor = {0};

    assert_ok(cudlaModuleGetAttributes(rig->module, CUDLA_OUTPUT_TASK_STATISTICS_DESCRIPTORS,
                                       &(cudlaModuleAttribute){.outputTensorDesc = &tensor}));

    const struct rig_buffer *buffer = rig_add_buffer(rig, tensor.size, CUDLA_TASK_STATISTICS);
    unsigned char *raw = test_malloc(tensor.size);

    rig->outputs[rig->task.numOutputTensors++] = buffer->address;
    assert_ok(rig_submit(rig, 0));
    assert_ok(rig_wait(rig));
    assert_ok(cudlaGetLastError(rig->device));
    rig_read(buffer, raw, tensor.size);
    return raw;
}

static inline char *
statistics_as_csv(const struct rig *rig, unsigned char *raw)
{
    const cudlaExternalEtbl *table;
    cudlaTranslateCsvAttribute csv;

    assert_ok(cudlaGetExternalExportTable(&table, 0));
    assert_ok(table->etiTranslateStats(rig->device, raw, 1600, 0, CUDLA_GET_CSV_LENGTH, &csv));

    size_t length = csv.csvStreamLength;
    char *text = csv.csvStreamStats = memset(test_malloc(length), 'x', length);

    assert_ok(table->etiTranslateStats(rig->device, raw, 1600, 0, CUDLA_GET_CSV_STATS, &csv));
    assert_ptr_equal(memchr(text, '\0', length), text + length - 1);
    return text;
}
