/* Reads a recording from its start, a record at a time. Large bytes are only located. */
#include "recording.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "formats/identify.h"
#include "mcap.h"

#define GIVE_A_RECORDING "give a file that `dlashim record` wrote"
/* All that is needed of a record lies within this many bytes of its start. */
#define WINDOW 4096
#define WORD_MAX 512

/* What is left of a record's first bytes. Past their end it gives zeros, and is marked. */
struct cursor {
    const uint8_t *at;
    size_t left;
    bool overran;
};

struct record {
    enum mcap_opcode opcode;
    uint64_t start, size; /* of its content */
    struct cursor cursor;
    uint8_t window[MCAP_RECORD_HEAD + WINDOW + 1];
};

static struct cursor
take_bytes(struct cursor *cursor, uint64_t size)
{
    struct cursor part = {cursor->at, size <= cursor->left ? (size_t)size : 0, size > cursor->left};

    cursor->overran |= part.overran;
    cursor->at += part.left;
    cursor->left -= part.left;
    return part;
}

static uint64_t
take_number(struct cursor *cursor, size_t width)
{
    struct cursor part = take_bytes(cursor, width);
    uint64_t number = 0;

    memcpy(&number, part.at, part.left);
    return number;
}

/* A text or a map. */
static struct cursor
take_counted(struct cursor *cursor)
{
    return take_bytes(cursor, take_number(cursor, 4));
}

static bool
is_text(struct cursor text, const char *wanted)
{
    return text.left == strlen(wanted) && memcmp(text.at, wanted, text.left) == 0;
}

/* Writes the value of `key`, which is empty if the map has none. */
static const char *
find_value(struct cursor map, const char *key, char value[WORD_MAX])
{
    value[0] = '\0';
    while (map.left && !map.overran) {
        bool is_wanted = is_text(take_counted(&map), key);
        struct cursor text = take_counted(&map);

        if (is_wanted)
            dls_format(value, WORD_MAX, "%.*s", (int)text.left, (const char *)text.at);
    }
    return value;
}

static bool
find_number(struct cursor map, const char *key, uint64_t most, uint64_t *number)
{
    char value[WORD_MAX];

    return dls_parse_digits(find_value(map, key, value), 10, most, number) != NULL;
}

/* Where the cursor is in the file. */
static uint64_t
offset_of(const struct record *record)
{
    return record->start + (uint64_t)(record->cursor.at - record->window) - MCAP_RECORD_HEAD;
}

/* Returns false if the file has no more whole records. */
static bool
take_record(struct recording *recording, struct record *record)
{
    uint64_t left = recording->size - recording->at;
    size_t size = left < sizeof(record->window) ? (size_t)left : sizeof(record->window) - 1;
    struct cursor cursor = {record->window, size, false};

    if (!dls_file_read_at(recording->file, recording->at, record->window, size))
        return false;
    record->opcode = (enum mcap_opcode)take_number(&cursor, 1);
    record->size = take_number(&cursor, 8);
    record->start = recording->at + MCAP_RECORD_HEAD;
    /* After a loss of power, a file may end in zeros. */
    if (cursor.overran || record->opcode == 0 || record->size > left - MCAP_RECORD_HEAD)
        return false;
    record->cursor = take_bytes(&cursor, record->size < cursor.left ? record->size : cursor.left);
    record->window[MCAP_RECORD_HEAD + record->cursor.left] = '\0';
    recording->at = record->start + record->size;
    return true;
}

/* ---- Opening ---- */

static bool
read_header(struct recording *recording, char reason[DLS_REASON_MAX])
{
    uint8_t start[64];
    size_t size = recording->size < sizeof(start) ? (size_t)recording->size : sizeof(start);
    struct record record;

    if (!recording_read(recording, 0, start, size, reason))
        return false;
    if (size < MCAP_MAGIC_SIZE || memcmp(start, MCAP_MAGIC, MCAP_MAGIC_SIZE) != 0) {
        dls_because(reason, "it is not an MCAP file; " GIVE_A_RECORDING);
        explain_wrong_file(start, size, FILE_RECORDING, GIVE_A_RECORDING, reason);
        return false;
    }
    recording->at = MCAP_MAGIC_SIZE;
    if (!take_record(recording, &record) || record.opcode != MCAP_HEADER)
        return dls_because(reason, "it is cut short before its header ends; copy it again");

    struct cursor profile = take_counted(&record.cursor);

    if (is_text(profile, PROFILE))
        return true;
    if (is_text(take_bytes(&profile, strlen(PROFILE_PREFIX)), PROFILE_PREFIX))
        return dls_because(reason,
                           "it has a later format than 1; use the dlashim that recorded it");
    return dls_because(reason, "it is an MCAP file of another program's; " GIVE_A_RECORDING);
}

struct recording *
recording_open_file(FILE *file, char reason[DLS_REASON_MAX])
{
    struct recording *recording = calloc(1, sizeof(*recording));

    if (!recording) {
        fclose(file);
        dls_because(reason, "there is no memory to read it; free some");
        return NULL;
    }
    recording->file = file;
    recording->size = dls_file_size(file);
    if (read_header(recording, reason))
        return recording;
    recording_close(recording);
    return NULL;
}

struct recording *
recording_open(const char *path, char reason[DLS_REASON_MAX])
{
    errno = 0;

    FILE *file = dls_is_regular_file(path) ? dls_fopen(path, 'r') : NULL;

    if (file)
        return recording_open_file(file, reason);
    dls_because(reason, "%s; " GIVE_A_RECORDING,
                errno ? strerror(errno) : "it is not a plain file");
    return NULL;
}

void
recording_close(struct recording *recording)
{
    if (!recording)
        return;
    for (size_t i = 0; i < RECORDING_MAX_LOADABLES; i++)
        free(recording->loadables[i].tensors);
    fclose(recording->file);
    free(recording);
}

bool
recording_read(const struct recording *recording, uint64_t offset, void *to, size_t size,
               char reason[DLS_REASON_MAX])
{
    return dls_file_read_at(recording->file, offset, to, size) ||
           dls_because(reason,
                       "it cannot be read from byte %" PRIu64 " on; check its disk, and leave "
                       "it alone while it is in use",
                       offset);
}

/* ---- Loadables. Each of these returns whether its record is sound. ---- */

/* The one that is being read. NULL if there is no room for another. */
static struct recorded_loadable *
next_loadable(struct recording *recording)
{
    size_t count = recording->loadable_count;

    return count < RECORDING_MAX_LOADABLES ? &recording->loadables[count] : NULL;
}

static bool
read_attachment(struct recording *recording, struct record *record)
{
    struct recorded_loadable *loadable = next_loadable(recording);

    take_bytes(&record->cursor, 16);
    take_counted(&record->cursor);
    if (!is_text(take_counted(&record->cursor), LOADABLE_MEDIA_TYPE))
        return true;
    if (!loadable || loadable->offset)
        return false;
    loadable->size = take_number(&record->cursor, 8);
    loadable->offset = offset_of(record);
    return !record->cursor.overran && loadable->size <= DLS_LOADABLE_MAX &&
           loadable->size <= recording->at - loadable->offset;
}

static bool
read_metadata(struct recording *recording, struct record *record)
{
    struct recorded_loadable *loadable = next_loadable(recording);
    struct cursor name = take_counted(&record->cursor);
    struct cursor map = take_counted(&record->cursor);
    uint64_t inputs, outputs, is_fake;

    if (is_text(name, END_METADATA))
        return find_number(map, "dropped", UINT64_MAX, &recording->dropped);
    if (!is_text(name, LOADABLE_METADATA))
        return true;
    if (!loadable || !loadable->offset || loadable->tensors ||
        !find_number(map, "inputs", LOADABLE_MAX_TENSORS, &inputs) ||
        !find_number(map, "outputs", LOADABLE_MAX_TENSORS - inputs, &outputs) || outputs == 0 ||
        !find_number(map, "cudla", UINT64_MAX, &loadable->cudla_version) ||
        !find_number(map, "fake", 1, &is_fake))
        return false;
    loadable->is_from_fake = is_fake;
    loadable->input_count = (uint32_t)inputs;
    loadable->count = (uint32_t)(inputs + outputs);
    loadable->tensors = calloc(loadable->count, sizeof(*loadable->tensors));
    return loadable->tensors != NULL;
}

static bool
read_descriptor(const char *digits, cudlaModuleTensorDescriptor *tensor)
{
    if (strlen(digits) != 2 * sizeof(*tensor))
        return false;
    for (size_t i = 0; i < sizeof(*tensor); i++) {
        char pair[] = {digits[2 * i], digits[2 * i + 1], '\0'};
        uint64_t byte;

        if (dls_parse_digits(pair, 16, UINT8_MAX, &byte) != pair + 2)
            return false;
        ((uint8_t *)tensor)[i] = (uint8_t)byte;
    }
    tensor->name[CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN] = '\0';
    return tensor->size <= LOADABLE_MAX_TENSOR_SIZE;
}

static bool
read_channel(struct recording *recording, struct record *record)
{
    struct recorded_loadable *loadable = next_loadable(recording);
    uint64_t channel = take_number(&record->cursor, 2);
    char digits[WORD_MAX];

    take_bytes(&record->cursor, 2);
    take_counted(&record->cursor);
    if (!is_text(take_counted(&record->cursor), TENSOR_ENCODING))
        return true;
    find_value(take_counted(&record->cursor), "descriptor", digits);
    if (!loadable || !loadable->tensors || channel == RECORDING_TASK_CHANNEL ||
        !read_descriptor(digits, &loadable->tensors[recording->described]))
        return false;
    recording->channels[channel].is_tensor = true;
    recording->channels[channel].loadable = (uint16_t)recording->loadable_count;
    recording->channels[channel].index = (uint16_t)recording->described++;
    if (recording->described == loadable->count) {
        recording->described = 0;
        recording->loadable_count++;
    }
    return true;
}

/* ---- Tasks ---- */

/* The object is flat and holds no strings, so a key can be found by a search. */
static const char *
find_member(const char *json, const char *key)
{
    char quoted[32];

    dls_format(quoted, sizeof(quoted), "\"%s\"", key);

    const char *found = strstr(json, quoted);

    return found ? found + strlen(quoted) + strspn(found + strlen(quoted), ": ") : "";
}

static bool
read_member(const char *json, const char *key, uint64_t most, uint64_t *number)
{
    return dls_parse_digits(find_member(json, key), 10, most, number) != NULL;
}

static bool
read_task(struct recording *recording, const char *json)
{
    struct recorded_task *task = &recording->task;
    uint32_t gathered = recording->gathered;
    uint64_t status;

    recording->gathered = 0;
    if (!read_member(json, "task", UINT64_MAX, &task->number) ||
        !read_member(json, "loadable", UINT64_MAX, &task->loadable) ||
        !read_member(json, "process", UINT64_MAX, &task->process) ||
        !read_member(json, "engine", UINT64_MAX, &task->engine) ||
        !read_member(json, "status", INT32_MAX, &status) ||
        !read_member(json, "submitted", UINT64_MAX, &task->submitted) ||
        !read_member(json, "ended", UINT64_MAX, &task->ended) ||
        task->loadable >= recording->loadable_count)
        return false;
    task->status = (cudlaStatus)status;
    task->is_standalone = *find_member(json, "standalone") == 't';
    if (gathered && (recording->gathered_from != task->loadable ||
                     recording->gathered_under != (uint32_t)task->number))
        return false;
    return gathered == recorded_tensor_count(&recording->loadables[task->loadable], task->status);
}

static bool
read_tensor(struct recording *recording, const struct record *record, uint64_t channel,
            uint32_t sequence)
{
    uint16_t loadable = recording->channels[channel].loadable;
    uint16_t index = recording->channels[channel].index;

    if (index == 0) {
        recording->gathered_from = loadable;
        recording->gathered_under = sequence;
    }
    if (index != recording->gathered++ || loadable != recording->gathered_from ||
        sequence != recording->gathered_under)
        return false;
    recording->offsets[index] = offset_of(record);
    return recording->at - offset_of(record) == recording->loadables[loadable].tensors[index].size;
}

static bool
read_message(struct recording *recording, struct record *record, bool *ends_task)
{
    uint64_t channel = take_number(&record->cursor, 2);
    uint32_t sequence = (uint32_t)take_number(&record->cursor, 4);

    take_bytes(&record->cursor, 16);
    *ends_task = channel == RECORDING_TASK_CHANNEL;
    if (record->cursor.overran)
        return false;
    if (*ends_task)
        return read_task(recording, (const char *)record->cursor.at);
    return recording->channels[channel].is_tensor &&
           read_tensor(recording, record, channel, sequence);
}

static bool
read_record(struct recording *recording, struct record *record, bool *ends_task)
{
    switch (record->opcode) {
    case MCAP_ATTACHMENT:
        return read_attachment(recording, record);
    case MCAP_METADATA:
        return read_metadata(recording, record);
    case MCAP_CHANNEL:
        return read_channel(recording, record);
    case MCAP_MESSAGE:
        return read_message(recording, record, ends_task);
    default:
        return true;
    }
}

static bool
has_closing_magic(const struct recording *recording)
{
    char last[MCAP_MAGIC_SIZE];

    return dls_file_read_at(recording->file, recording->size - sizeof(last), last, sizeof(last)) &&
           memcmp(last, MCAP_MAGIC, sizeof(last)) == 0;
}

static enum recording_step
refuse_damage(uint64_t offset, char reason[DLS_REASON_MAX])
{
    dls_because(reason,
                "it is damaged at byte %" PRIu64 "; copy it again, or keep what comes before "
                "with `head -c %" PRIu64 "`",
                offset, offset);
    return RECORDING_BROKEN;
}

enum recording_step
recording_next(struct recording *recording, char reason[DLS_REASON_MAX])
{
    size_t loadables = recording->loadable_count;
    struct record record;
    bool ends_task = false;

    while (!recording->is_whole && take_record(recording, &record)) {
        if (record.opcode == MCAP_CHUNK) {
            dls_because(reason, "another tool has rewritten it into chunks, which dlashim does not "
                                "read; give the file as it was recorded");
            return RECORDING_BROKEN;
        }
        if (!read_record(recording, &record, &ends_task))
            return refuse_damage(record.start - MCAP_RECORD_HEAD, reason);
        if (ends_task)
            return RECORDING_TASK;
        if (recording->loadable_count > loadables)
            return RECORDING_LOADABLE;
        recording->is_whole = record.opcode == MCAP_DATA_END;
    }
    /* A file that has its end cannot have been cut short. */
    if (!recording->is_whole && has_closing_magic(recording))
        return refuse_damage(recording->at, reason);
    return RECORDING_END;
}
