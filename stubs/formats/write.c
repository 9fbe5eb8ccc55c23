/* Writes front to back: an offset may only point forward, so each is filled in when its target is.
 */
#include "loadable.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "schema.h"

#define MAX_SLOTS 22
#define FIELD 8 /* every field gets this many bytes, which aligns them all */
#define ROOM_PER_TENSOR 512

struct writer {
    uint8_t *bytes; /* zeroed, and large enough */
    size_t size;
};

static void
put(struct writer *writer, size_t at, uint64_t number, size_t size)
{
    memcpy(writer->bytes + at, &number, size);
}

/* Reserves aligned room, and points the offset at `pointer` to it. */
static size_t
place(struct writer *writer, size_t pointer, size_t size)
{
    size_t at = (writer->size + FIELD - 1) / FIELD * FIELD;

    put(writer, pointer, at - pointer, 4);
    writer->size = at + size;
    return at;
}

static size_t
field(size_t table, unsigned slot)
{
    return table + FIELD * ((size_t)slot + 1);
}

/* `present` has a bit for each slot that the table has. */
static size_t
add_table(struct writer *writer, size_t pointer, uint32_t present, const uint64_t values[MAX_SLOTS])
{
    unsigned slots = 32 - (unsigned)__builtin_clz(present);
    size_t vtable = (writer->size + 1) / 2 * 2;

    writer->size = vtable + 4 + 2 * (size_t)slots;

    size_t table = place(writer, pointer, field(0, slots));

    put(writer, vtable, 4 + 2 * (size_t)slots, 2);
    put(writer, vtable + 2, field(0, slots), 2);
    put(writer, table, table - vtable, 4);
    for (unsigned slot = 0; slot < slots; slot++) {
        put(writer, vtable + 4 + 2 * (size_t)slot, present >> slot & 1 ? field(0, slot) : 0, 2);
        put(writer, field(table, slot), values[slot], FIELD);
    }
    return table;
}

/* Returns the position of its first element. */
static size_t
add_vector(struct writer *writer, size_t pointer, size_t count, size_t element_size)
{
    size_t at = place(writer, pointer, 4 + count * element_size);

    put(writer, at, count, 4);
    return at + 4;
}

static void
add_text(struct writer *writer, size_t pointer, const char *text)
{
    size_t length = strlen(text);

    memcpy(writer->bytes + add_vector(writer, pointer, length, 1), text, length + 1);
    writer->size++;
}

static void
add_memory(struct writer *writer, size_t pointer, const cudlaModuleTensorDescriptor *tensor,
           size_t index, size_t inputs)
{
    const uint64_t values[MAX_SLOTS] = {
        [MEMORY_ID] = index,
        [MEMORY_FLAGS] = FLAG_ALLOCATE | (index < inputs ? FLAG_INPUT : FLAG_OUTPUT),
        [MEMORY_SIZE] = tensor->size,
        [MEMORY_ALIGNMENT] = 4096,
        [MEMORY_BIND] = index < inputs ? index : index - inputs,
        [MEMORY_TENSOR] = index,
    };

    add_table(writer, pointer, 0x1f | 1 << MEMORY_BIND | 1 << MEMORY_TENSOR, values);
}

static void
add_tensor(struct writer *writer, size_t pointer, const cudlaModuleTensorDescriptor *tensor,
           size_t index)
{
    uint64_t values[MAX_SLOTS] = {
        0,
        index,
        index,
        tensor->size,
        0,
        tensor->dataFormat,
        tensor->dataType,
        tensor->dataCategory,
        tensor->pixelFormat,
        tensor->pixelMapping,
        tensor->n,
        tensor->c,
        tensor->h,
        tensor->w,
    };

    for (size_t i = 0; i < DLS_COUNT(tensor->stride); i++)
        values[TENSOR_STRIDES + i] = tensor->stride[i];
    add_text(writer, field(add_table(writer, pointer, (1U << MAX_SLOTS) - 1, values), TENSOR_NAME),
             tensor->name);
}

static bool
can_write(const cudlaModuleTensorDescriptor *tensors, size_t inputs, size_t outputs,
          char reason[DLS_REASON_MAX])
{
    if (!outputs)
        return dls_because(reason, "a loadable needs an output; give one");
    if (inputs + outputs > LOADABLE_MAX_TENSORS)
        return dls_because(reason, "there are %zu tensors, over the limit of %d; give fewer",
                           inputs + outputs, LOADABLE_MAX_TENSORS);
    for (size_t i = 0; i < inputs + outputs; i++)
        for (size_t before = 0; before < i; before++)
            if (strcmp(tensors[i].name, tensors[before].name) == 0)
                return dls_because(reason,
                                   "two tensors are called \"%s\"; give each a name of its own, "
                                   "within the 80 bytes that a loadable keeps",
                                   tensors[i].name);
    return true;
}

void *
loadable_write(const cudlaModuleTensorDescriptor *tensors, size_t inputs, size_t outputs,
               size_t *size, char reason[DLS_REASON_MAX])
{
    size_t count = inputs + outputs;

    if (!can_write(tensors, inputs, outputs, reason))
        return NULL;

    struct writer writer = {calloc(count + 1, ROOM_PER_TENSOR), 8};

    if (!writer.bytes) {
        dls_because(reason, "out of memory");
        return NULL;
    }
    memcpy(writer.bytes + 4, IDENTIFIER, sizeof(IDENTIFIER) - 1);

    /* Container 0.9.0 for hardware 2.0.0, as on Orin. */
    size_t root = add_table(&writer, 0,
                            1 << ROOT_VERSION | 1 << ROOT_MEMORIES | 1 << ROOT_BLOBS |
                                1 << ROOT_TENSORS | 1 << ROOT_TARGET,
                            (uint64_t[MAX_SLOTS]){[ROOT_VERSION] = 9 << 8, [ROOT_TARGET] = 2});
    size_t list = add_vector(&writer, field(root, ROOT_MEMORIES), count, 4);

    for (size_t i = 0; i < count; i++)
        add_memory(&writer, list + 4 * i, &tensors[i], i, inputs);
    list = add_vector(&writer, field(root, ROOT_BLOBS), 1, 4);
    add_text(&writer,
             field(add_table(&writer, list, 1 << BLOB_NAME | 1 << BLOB_VERSION,
                             (uint64_t[MAX_SLOTS]){[BLOB_VERSION] = STAND_IN_FORMAT}),
                   BLOB_NAME),
             STAND_IN_BLOB);
    list = add_vector(&writer, field(root, ROOT_TENSORS), count, 4);
    for (size_t i = 0; i < count; i++)
        add_tensor(&writer, list + 4 * i, &tensors[i], i);
    *size = writer.size;
    return writer.bytes;
}
