#include "recording.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/config.h"
#include "base/text.h"
#include "mcap.h"

#define TASK_SCHEMA 1

static void
put_bytes(struct recording_piece *piece, const void *bytes, size_t size)
{
    if (size > piece->capacity - piece->size) {
        size_t capacity = 2 * (piece->size + size);
        uint8_t *grown = realloc(piece->bytes, capacity);

        if (!grown) {
            piece->failed = true;
            return;
        }
        piece->bytes = grown;
        piece->capacity = capacity;
    }
    if (size)
        memcpy(piece->bytes + piece->size, bytes, size);
    piece->size += size;
}

/* Every processor that dlashim is built for is little-endian. */
static void
put_number(struct recording_piece *piece, uint64_t number, size_t width)
{
    put_bytes(piece, &number, width);
}

static void
put_text(struct recording_piece *piece, const char *text)
{
    put_number(piece, strlen(text), 4);
    put_bytes(piece, text, strlen(text));
}

/* A length that is filled in once what follows it is known. */
struct length {
    size_t start, width;
};

static struct length
open_length(struct recording_piece *piece, size_t width)
{
    put_number(piece, 0, width);
    return (struct length){piece->size, width};
}

/* `more` counts the bytes that the caller will write after the piece. */
static void
close_length(struct recording_piece *piece, struct length length, uint64_t more)
{
    uint64_t value = piece->size - length.start + more;

    if (!piece->failed)
        memcpy(piece->bytes + length.start - length.width, &value, length.width);
}

static struct length
open_record(struct recording_piece *piece, enum mcap_opcode opcode)
{
    put_number(piece, opcode, 1);
    return open_length(piece, 8);
}

static void DLS_PRINTF(3, 4)
    put_pair(struct recording_piece *piece, const char *key, const char *format, ...)
{
    char value[32];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(value, sizeof(value), format, arguments);
    va_end(arguments);
    put_text(piece, key);
    put_text(piece, value);
}

void
recording_put_start(struct recording_piece *piece)
{
    put_bytes(piece, MCAP_MAGIC, MCAP_MAGIC_SIZE);

    struct length record = open_record(piece, MCAP_HEADER);

    put_text(piece, PROFILE);
    put_text(piece, "dlashim " DLS_VERSION);
    close_length(piece, record, 0);

    record = open_record(piece, MCAP_SCHEMA);
    put_number(piece, TASK_SCHEMA, 2);
    put_text(piece, "dlashim.Task");
    put_text(piece, "jsonschema");
    put_text(piece, "{\"type\": \"object\"}");
    close_length(piece, record, 0);

    record = open_record(piece, MCAP_CHANNEL);
    put_number(piece, RECORDING_TASK_CHANNEL, 2);
    put_number(piece, TASK_SCHEMA, 2);
    put_text(piece, "/tasks");
    put_text(piece, "json");
    put_number(piece, 0, 4); /* It has no metadata. */
    close_length(piece, record, 0);
}

void
recording_put_before_loadable(struct recording_piece *piece, size_t number, uint64_t size)
{
    const size_t checksum_size = 4;
    struct length record = open_record(piece, MCAP_ATTACHMENT);
    char name[32];

    dls_format(name, sizeof(name), "loadable%zu.dla", number);
    put_number(piece, 0, 8); /* It has neither of its two times. */
    put_number(piece, 0, 8);
    put_text(piece, name);
    put_text(piece, LOADABLE_MEDIA_TYPE);
    put_number(piece, size, 8);
    close_length(piece, record, size + checksum_size);
}

/* JSON is for other tools. It cannot keep every name exactly, so our reader takes the bytes. */
static void
put_descriptor(struct recording_piece *piece, size_t index,
               const cudlaModuleTensorDescriptor *tensor)
{
    char digits[2 * sizeof(*tensor) + 1] = "";
    struct dls_json json = {0};

    for (size_t i = 0; i < sizeof(*tensor); i++)
        dls_format(digits + 2 * i, 3, "%02x", ((const uint8_t *)tensor)[i]);
    put_text(piece, "descriptor");
    put_text(piece, digits);
    loadable_tensor_as_json(&json, index, tensor);
    piece->failed |= json.failed;
    put_text(piece, "json");
    put_text(piece, json.failed ? "" : json.text);
    dls_json_free(&json);
}

static void
put_channel(struct recording_piece *piece, size_t number, const struct recorded_loadable *loadable,
            uint32_t index, uint16_t channel)
{
    bool is_input = index < loadable->input_count;
    uint32_t place = is_input ? index : index - loadable->input_count;
    struct length record = open_record(piece, MCAP_CHANNEL);
    char topic[64];

    dls_format(topic, sizeof(topic), "/loadable%zu/%s%" PRIu32, number,
               is_input ? "input" : "output", place);
    put_number(piece, channel, 2);
    put_number(piece, 0, 2); /* It has no schema. */
    put_text(piece, topic);
    put_text(piece, TENSOR_ENCODING);

    struct length pairs = open_length(piece, 4);

    put_descriptor(piece, place, &loadable->tensors[index]);
    close_length(piece, pairs, 0);
    close_length(piece, record, 0);
}

void
recording_put_after_loadable(struct recording_piece *piece, size_t number,
                             const struct recorded_loadable *loadable, uint16_t channel)
{
    put_number(piece, 0, 4); /* The attachment has no checksum. */

    struct length record = open_record(piece, MCAP_METADATA);

    put_text(piece, LOADABLE_METADATA);

    struct length pairs = open_length(piece, 4);

    put_pair(piece, "loadable", "%zu", number);
    put_pair(piece, "inputs", "%" PRIu32, loadable->input_count);
    put_pair(piece, "outputs", "%" PRIu32, loadable->count - loadable->input_count);
    put_pair(piece, "cudla", "%" PRIu64, loadable->cudla_version);
    put_pair(piece, "fake", "%d", loadable->is_from_fake);
    close_length(piece, pairs, 0);
    close_length(piece, record, 0);
    for (uint32_t i = 0; i < loadable->count; i++)
        put_channel(piece, number, loadable, i, (uint16_t)(channel + i));
}

void
recording_put_before_tensor(struct recording_piece *piece, const struct recorded_task *task,
                            uint16_t channel, uint64_t size)
{
    struct length record = open_record(piece, MCAP_MESSAGE);

    put_number(piece, channel, 2);
    put_number(piece, task->number, 4);
    put_number(piece, task->ended, 8);
    put_number(piece, task->submitted, 8);
    close_length(piece, record, size);
}

void
recorded_task_as_json(struct dls_json *json, const struct recorded_task *task)
{
    dls_json_unsigned(json, "task", task->number);
    dls_json_unsigned(json, "loadable", task->loadable);
    dls_json_unsigned(json, "process", task->process);
    dls_json_unsigned(json, "engine", task->engine);
    dls_json_bool(json, "standalone", task->is_standalone);
    dls_json_unsigned(json, "status", (uint32_t)task->status);
    dls_json_unsigned(json, "submitted", task->submitted);
    dls_json_unsigned(json, "ended", task->ended);
}

void
recording_put_task(struct recording_piece *piece, const struct recorded_task *task)
{
    struct dls_json json = {0};

    dls_json_open(&json, NULL, '{');
    recorded_task_as_json(&json, task);
    dls_json_close(&json, '}');
    piece->failed |= json.failed;
    recording_put_before_tensor(piece, task, RECORDING_TASK_CHANNEL, json.length);
    put_bytes(piece, json.text, json.length);
    dls_json_free(&json);
}

void
recording_put_end(struct recording_piece *piece, uint64_t dropped)
{
    struct length record = open_record(piece, MCAP_METADATA);

    put_text(piece, END_METADATA);

    struct length pairs = open_length(piece, 4);

    put_pair(piece, "dropped", "%020" PRIu64, dropped);
    close_length(piece, pairs, 0);
    close_length(piece, record, 0);

    /* Their zeros say that there is no checksum and no summary. */
    record = open_record(piece, MCAP_DATA_END);
    put_number(piece, 0, 4);
    close_length(piece, record, 0);
    record = open_record(piece, MCAP_FOOTER);
    put_number(piece, 0, 8);
    put_number(piece, 0, 8);
    put_number(piece, 0, 4);
    close_length(piece, record, 0);
    put_bytes(piece, MCAP_MAGIC, MCAP_MAGIC_SIZE);
}
