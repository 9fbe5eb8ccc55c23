/* Layerwise statistics, and fault diagnostics. */
#include "../conformance.h"

#include <cudlaExternalEtbl.hpp>

#define MEGAHERTZ 1600

static uint32_t
count_of(cudlaModuleAttributeType type)
{
    cudlaModuleAttribute attribute;

    expect_ok(cudlaModuleGetAttributes(rig.module, type, &attribute));
    return attribute.numOutputTensors;
}

/* Adds buffers for these descriptors to the task's outputs, and returns the first. */
static struct rig_buffer *
append_outputs(uint32_t count, cudlaModuleAttributeType descriptors, uint32_t flags)
{
    cudlaModuleTensorDescriptor tensors[RIG_MAX_TENSORS] = {0};
    struct rig_buffer *first = rig.buffers + rig.buffer_count;

    if (rig.task.numOutputTensors + count > RIG_MAX_TENSORS)
        cannot_tell("there are too many outputs");
    expect_ok(cudlaModuleGetAttributes(rig.module, descriptors,
                                       &(cudlaModuleAttribute){.outputTensorDesc = tensors}));
    for (uint32_t i = 0; i < count; i++) {
        rig.outputs[rig.task.numOutputTensors++] =
            rig_add_buffer(&rig, tensors[i].size, flags)->address;
        rig_fill(first + i, 0xa5);
    }
    return first;
}

static struct rig_buffer *
add_statistics(uint32_t flags)
{
    uint32_t count = count_of(CUDLA_NUM_OUTPUT_TASK_STATISTICS);

    if (!count)
        cannot_tell("the loadable has no statistics");
    return append_outputs(count, CUDLA_OUTPUT_TASK_STATISTICS_DESCRIPTORS, flags);
}

static const cudlaExternalEtbl *
export_table(void)
{
    const cudlaExternalEtbl *table;

    expect_ok(cudlaGetExternalExportTable(&table, 0));
    return table;
}

/* A copy of a task's statistics, for test_free(). */
static unsigned char *
profile(void)
{
    const struct rig_buffer *buffer = add_statistics(CUDLA_TASK_STATISTICS);

    run_once(&rig, 1);

    unsigned char *copy = test_malloc(buffer->size);

    rig_read(buffer, copy, buffer->size);
    return copy;
}

static cudlaStatus
translate(bool by_module, unsigned char *raw, cudlaTranslateAttributeType type,
          cudlaTranslateCsvAttribute *csv)
{
    return by_module ? export_table()->etiTranslateStatsForMultiModule(rig.device, rig.module, raw,
                                                                       MEGAHERTZ, 0, type, csv)
                     : export_table()->etiTranslateStats(rig.device, raw, MEGAHERTZ, 0, type, csv);
}

/* Returns whether the text's own length includes a terminator. */
static bool
expect_csv(bool by_module)
{
    unsigned char *raw = profile();
    cudlaTranslateCsvAttribute csv = {0};

    expect_ok(translate(by_module, raw, CUDLA_GET_CSV_LENGTH, &csv));

    uint64_t length = csv.csvStreamLength;
    char *text = csv.csvStreamStats = memset(test_malloc(length), 'x', length);

    expect_ok(translate(by_module, raw, CUDLA_GET_CSV_STATS, &csv));
    assert_non_null(memchr(text, ',', length));
    assert_non_null(memchr(text, '\n', length));

    bool terminated = memchr(text, '\0', length);

    test_free(text);
    test_free(raw);
    return terminated;
}

BEHAVIOUR(DOCUMENTED, BOTH, "Statistics are written only if the output count includes them")
{
    const struct rig_buffer *buffer = add_statistics(CUDLA_TASK_STATISTICS);
    uint32_t with = rig.task.numOutputTensors;

    rig.task.numOutputTensors = rig.output_count;

    uint64_t expected = run_once(&rig, 1);

    assert_true(rig_is_filled(buffer, 0xa5));
    rig.task.numOutputTensors = with;
    assert_true(run_once(&rig, 1) == expected);
    assert_false(rig_is_filled(buffer, 0xa5));
}

BEHAVIOUR(ASSUMED, BOTH, "A statistics buffer without its flag gives InvalidAddress")
{
    add_statistics(0);
    expect(rig_submit(&rig, 0), cudlaErrorInvalidAddress);
}

BEHAVIOUR(DOCUMENTED, BOTH, "etiTranslateStats turns a copy of the statistics into CSV")
{
    expect_csv(false);
}

BEHAVIOUR(DOCUMENTED, BOTH, "etiTranslateStatsForMultiModule does too (newer releases)")
{
    expect_csv(true);
}

BEHAVIOUR(ASSUMED, BOTH, "The CSV's length counts a terminator")
{
    assert_true(expect_csv(false));
}

BEHAVIOUR(DOCUMENTED, BOTH, "Translating with NULL or a clock of 0 gives InvalidParam")
{
    const cudlaExternalEtbl *table = export_table();
    unsigned char *raw = profile();
    cudlaTranslateCsvAttribute csv;

    expect(table->etiTranslateStats(NULL, raw, MEGAHERTZ, 0, CUDLA_GET_CSV_LENGTH, &csv),
           cudlaErrorInvalidParam);
    expect(translate(false, NULL, CUDLA_GET_CSV_LENGTH, &csv), cudlaErrorInvalidParam);
    expect(table->etiTranslateStats(rig.device, raw, 0, 0, CUDLA_GET_CSV_LENGTH, &csv),
           cudlaErrorInvalidParam);
    test_free(raw);
}

BEHAVIOUR(ASSUMED, NO_HANDLE, "The export table with NULL or with flags gives InvalidParam")
{
    const cudlaExternalEtbl *table;

    expect(cudlaGetExternalExportTable(NULL, 0), cudlaErrorInvalidParam);
    expect(cudlaGetExternalExportTable(&table, 1), cudlaErrorInvalidParam);
}

/* Moves the rig to a handle with the diagnostics module, and returns the first output. */
static struct rig_buffer *
switch_to_diagnostics(void)
{
    for (size_t i = 0; i < rig.buffer_count; i++) {
        expect_ok(cudlaMemUnregister(rig.device, rig.buffers[i].address));
        rig.buffers[i].address = NULL;
    }
    if (rig.done)
        expect_ok(cudlaMemUnregister(rig.device, rig.done->address));
    expect_ok(cudlaModuleUnload(rig.module, 0));
    expect_ok(cudlaDestroyDevice(rig.device));
    rig.module = NULL;
    rig.device = NULL;
    rig.device = new_device();
    if (rig.done)
        expect_ok(cudlaImportExternalSemaphore(
            rig.device, &(cudlaExternalSemaphoreHandleDesc){rig.done->object}, &rig.done->address,
            0));
    expect_ok(cudlaModuleLoadFromMemory(rig.device, NULL, 0, &rig.module,
                                        CUDLA_MODULE_ENABLE_FAULT_DIAGNOSTICS));
    rig.task.moduleHandle = rig.module;
    rig.task.inputTensor = NULL;
    rig.task.numInputTensors = rig.task.numOutputTensors = 0;
    assert_true(count_of(CUDLA_NUM_OUTPUT_TENSORS) > 0);
    return append_outputs(count_of(CUDLA_NUM_OUTPUT_TENSORS), CUDLA_OUTPUT_TENSOR_DESCRIPTORS, 0);
}

BEHAVIOUR(DOCUMENTED, BOTH, "The diagnostics module has no inputs, and its task writes outputs")
{
    const struct rig_buffer *output = switch_to_diagnostics();

    expect(count_of(CUDLA_NUM_INPUT_TENSORS), 0);
    expect_ok(rig_submit(&rig, CUDLA_SUBMIT_DIAGNOSTICS_TASK));
    finish(&rig);
    assert_false(rig_is_filled(output, 0xa5));
}

BEHAVIOUR(DOCUMENTED, BOTH, "Diagnostics with inputs, or no outputs, give UnsupportedOperation")
{
    switch_to_diagnostics();
    rig.task.inputTensor = (const uint64_t *const *)rig.outputs;
    expect(rig_submit(&rig, CUDLA_SUBMIT_DIAGNOSTICS_TASK), cudlaErrorUnsupportedOperation);
    rig.task.inputTensor = NULL;
    rig.task.outputTensor = NULL;
    expect(rig_submit(&rig, CUDLA_SUBMIT_DIAGNOSTICS_TASK), cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(ASSUMED, BOTH, "A diagnostics task for a network gives UnsupportedOperation")
{
    rig.task.inputTensor = NULL;
    rig.task.numInputTensors = 0;
    expect(rig_submit(&rig, CUDLA_SUBMIT_DIAGNOSTICS_TASK), cudlaErrorUnsupportedOperation);
}
