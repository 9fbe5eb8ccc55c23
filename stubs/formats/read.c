#include "loadable.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "flat.h"
#include "identify.h"
#include "schema.h"

#define MAX_LIST 65536 /* ids have 16 bits */
#define LAYER_NAMES_AT 12
#define LAYER_RECORD 0x440
#define LAYER_NAME_MAX 1024

#define BUILD_IT                                                                                   \
    "build a loadable with `trtexec --onnx=MODEL --useDLACore=0 --buildDLAStandalone`, or a "      \
    "stand-in with `dlashim synth`"

static bool
starts_with(const struct flat *flat, size_t at, const char *magic)
{
    return flat->size >= at + strlen(magic) && memcmp(flat->bytes + at, magic, strlen(magic)) == 0;
}

static struct loadable_version
version_in(struct flat_table table, unsigned slot)
{
    const uint8_t *field = flat_field(table, slot, 3);

    return field ? (struct loadable_version){true, {field[0], field[1], field[2]}}
                 : (struct loadable_version){0};
}

static bool
text_ends_with(struct flat_vector text, const char *end)
{
    return text.count >= strlen(end) &&
           starts_with(text.flat, text.at + text.count - strlen(end), end);
}

static bool
read_layers(struct flat_vector data, struct loadable *loadable)
{
    const uint8_t *bytes = data.flat->bytes + data.at;
    uint32_t count = 0;
    size_t used = 0;

    if (data.count >= LAYER_NAMES_AT)
        memcpy(&count, bytes, sizeof(count));
    /* Statistics are an extra: a list that makes no sense is left out, not refused. */
    if (!count || count > LOADABLE_MAX_LAYERS ||
        LAYER_NAMES_AT + (uint64_t)LAYER_RECORD * (count - 1) >= data.count)
        return true;
    if (!(loadable->layer_names = malloc(data.count)))
        return false;
    for (size_t at = LAYER_NAMES_AT; loadable->layer_count < count;
         loadable->layer_count++, at += LAYER_RECORD) {
        for (size_t i = 0; i < LAYER_NAME_MAX && at + i < data.count && bytes[at + i]; i++)
            loadable->layer_names[used++] = (char)bytes[at + i];
        loadable->layer_names[used++] = '\0';
    }
    loadable->layer_names_size = used;
    loadable->statistics_size = data.count;
    return true;
}

static bool
read_blobs(struct flat_vector blobs, struct loadable *loadable, char reason[DLS_REASON_MAX])
{
    for (uint32_t i = 0; i < blobs.count && !blobs.flat->broken; i++) {
        struct flat_table blob = flat_element(blobs, i);
        struct flat_vector name = flat_vector(blob, BLOB_NAME, 1),
                           data = flat_vector(blob, BLOB_DATA, 1);

        if (flat_number(blob, BLOB_SIZE, 8) != data.count)
            return dls_because(reason, "blob %" PRIu32 " is not of its stated size", i);
        if (text_ends_with(name, STAND_IN_BLOB))
            loadable->is_stand_in = true;
        else if (!loadable->program.present &&
                 (flat_number(blob, BLOB_INTERFACE, 4) == 1 || i + 1 == blobs.count))
            loadable->program = version_in(blob, BLOB_VERSION);
        if (!loadable->layer_names && text_ends_with(name, "stat_list") &&
            !read_layers(data, loadable))
            return dls_because(reason, "there is no memory for its layer names");
    }
    return true;
}

static bool
read_tensor(struct flat_table table, cudlaModuleTensorDescriptor *tensor,
            char reason[DLS_REASON_MAX])
{
    struct flat_vector name = flat_vector(table, TENSOR_NAME, 1);
    uint8_t *codes[] = {&tensor->dataFormat, &tensor->dataType, &tensor->dataCategory,
                        &tensor->pixelFormat, &tensor->pixelMapping};
    uint64_t *shape[] = {&tensor->n, &tensor->c, &tensor->h, &tensor->w};

    memcpy(tensor->name, table.flat->bytes + name.at,
           name.count < sizeof(tensor->name) ? name.count : sizeof(tensor->name) - 1);
    tensor->size = flat_number(table, TENSOR_SIZE, 8);
    for (unsigned i = 0; i < DLS_COUNT(codes); i++)
        *codes[i] = (uint8_t)flat_number(table, TENSOR_CODES + i, 1);
    for (unsigned i = 0; i < DLS_COUNT(tensor->stride); i++)
        tensor->stride[i] = (uint32_t)flat_number(table, TENSOR_STRIDES + i, 4);
    for (unsigned i = 0; i < DLS_COUNT(shape); i++) {
        *shape[i] = flat_number(table, TENSOR_SHAPE + i, 4);
        if (*shape[i] == 0 || *shape[i] > INT32_MAX)
            return dls_because(reason, "tensor \"%s\" has a dimension that is not above zero",
                               tensor->name);
    }
    if (tensor->size == 0 || tensor->size > LOADABLE_MAX_TENSOR_SIZE)
        return dls_because(
            reason, "tensor \"%s\" has %" PRIu64 " bytes, outside the limits of 1 and %" PRIu64,
            tensor->name, tensor->size, LOADABLE_MAX_TENSOR_SIZE);
    return true;
}

/* `slots` are the inputs or the outputs. A slot is free while its size is zero. */
static bool
bind(struct flat_table memory, uint32_t index, struct flat_vector tensors,
     cudlaModuleTensorDescriptor *slots, uint32_t count, char reason[DLS_REASON_MAX])
{
    uint64_t slot = flat_number(memory, MEMORY_BIND, 2), id = flat_number(memory, MEMORY_TENSOR, 2);

    if (slot >= count || slots[slot].size)
        return dls_because(reason,
                           "its inputs or outputs are not numbered 0, 1, 2... without gaps");
    if (id >= tensors.count)
        return dls_because(reason, "memory %" PRIu32 " names tensor %" PRIu64 " of %" PRIu32, index,
                           id, tensors.count);

    struct flat_table tensor = flat_element(tensors, (uint32_t)id);

    if (!read_tensor(tensor, &slots[slot], reason))
        return false;
    if (flat_number(tensor, TENSOR_MEMORY, 2) != index ||
        slots[slot].size != flat_number(memory, MEMORY_SIZE, 8) ||
        flat_number(tensor, TENSOR_OFFSET, 8))
        return dls_because(reason, "tensor \"%s\" does not match its memory", slots[slot].name);
    return true;
}

static bool
read_tensors(struct flat_vector memories, struct flat_vector tensors, struct loadable *loadable,
             char reason[DLS_REASON_MAX])
{
    for (uint32_t i = 0; i < memories.count; i++) {
        uint64_t flags = flat_number(flat_element(memories, i), MEMORY_FLAGS, 2);

        loadable->input_count += (flags & FLAG_INPUT) != 0;
        loadable->output_count += (flags & FLAG_OUTPUT) != 0;
    }

    uint32_t inputs = loadable->input_count, outputs = loadable->output_count;

    if (!outputs)
        return dls_because(reason, "it has no output");
    if (inputs + outputs > LOADABLE_MAX_TENSORS)
        return dls_because(reason, "it has %" PRIu32 " inputs and outputs, over the limit of %d",
                           inputs + outputs, LOADABLE_MAX_TENSORS);
    if (!(loadable->tensors = calloc((size_t)inputs + outputs, sizeof(*loadable->tensors))))
        return dls_because(reason, "there is no memory for its descriptors");
    for (uint32_t i = 0; i < memories.count; i++) {
        struct flat_table memory = flat_element(memories, i);
        uint64_t flags = flat_number(memory, MEMORY_FLAGS, 2);

        if ((flags & FLAG_INPUT && !bind(memory, i, tensors, loadable->tensors, inputs, reason)) ||
            (flags & FLAG_OUTPUT &&
             !bind(memory, i, tensors, loadable->tensors + inputs, outputs, reason)))
            return false;
    }
    return true;
}

static bool
read_root(struct flat *flat, struct loadable *loadable, char reason[DLS_REASON_MAX])
{
    /* A bit for each slot of an entry that holds a vector: of ids, or a tensor's name. */
    static const unsigned nested_lists[ROOT_TARGET] = {
        [ROOT_TASKS] = 7 << 3, [ROOT_TENSORS] = 1, [ROOT_SUBMITS] = 2};
    struct flat_table root = flat_root(flat);
    struct flat_vector lists[ROOT_TARGET];

    loadable->version = version_in(root, ROOT_VERSION);
    loadable->target = version_in(root, ROOT_TARGET);
    if (!loadable->version.present)
        return dls_because(reason, "it has no version");
    /* Every list is walked, even those we do not use, so that a cut anywhere is noticed. */
    for (unsigned slot = ROOT_TASKS; slot < ROOT_TARGET; slot++) {
        lists[slot] = flat_vector(root, slot, 4);
        if (lists[slot].count > MAX_LIST && slot != ROOT_RELOCATIONS)
            return dls_because(reason, "one of its lists is over the limit of %d entries",
                               MAX_LIST);
        for (uint32_t i = 0; i < lists[slot].count && !flat->broken; i++) {
            struct flat_table entry = flat_element(lists[slot], i);

            for (unsigned inner = 0; nested_lists[slot] >> inner; inner++)
                if (nested_lists[slot] >> inner & 1)
                    flat_vector(entry, inner, slot == ROOT_TENSORS ? 1 : 2);
        }
    }
    loadable->task_count = lists[ROOT_TASKS].count;
    return read_blobs(lists[ROOT_BLOBS], loadable, reason) &&
           read_tensors(lists[ROOT_MEMORIES], lists[ROOT_TENSORS], loadable, reason);
}

bool
loadable_read(const void *bytes, size_t size, struct loadable *loadable,
              char reason[DLS_REASON_MAX])
{
    struct flat flat = {.bytes = bytes, .size = size};
    char fault[DLS_REASON_MAX] = "its structure is broken";

    *loadable = (struct loadable){.has_identifier = starts_with(&flat, 4, IDENTIFIER)};
    if (size > DLS_LOADABLE_MAX)
        return dls_because(
            reason,
            "the loadable has %zu bytes, over the limit of %zu; check the size that is passed",
            size, DLS_LOADABLE_MAX);
    if (read_root(&flat, loadable, fault) && !flat.broken)
        return true;
    loadable_free(loadable);
    if (explain_wrong_file(bytes, size, FILE_LOADABLE, BUILD_IT, fault))
        return dls_because(reason, "this is not a DLA loadable: %s", fault);
    /* The open compiler's unit tests have no identifier, so its absence alone proves nothing. */
    if (!loadable->has_identifier)
        return dls_because(
            reason, "these %zu bytes are not a DLA loadable, or are one cut short; " BUILD_IT,
            size);
    if (flat.cut)
        return dls_because(
            reason, "the loadable is cut short, at %zu bytes; copy it again, or " BUILD_IT, size);
    return dls_because(reason, "the loadable cannot be used: %s; " BUILD_IT,
                       flat.broken ? "its structure is broken" : fault);
}

void
loadable_free(struct loadable *loadable)
{
    free(loadable->tensors);
    free(loadable->layer_names);
    loadable->tensors = NULL;
    loadable->layer_names = NULL;
}
