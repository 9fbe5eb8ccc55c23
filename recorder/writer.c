/* The thread that writes a process's loadables and tasks to the file. */
#include "internal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static struct writer {
    /* The lock guards these. */
    struct network *networks;
    struct slot_queue slots;
    bool is_running;
    dls_cond has_work;

    atomic_size_t unwritten; /* loadables and slots */

    /* The thread's own. */
    FILE *file;
    struct recording_piece piece;
    uint64_t turn_size;      /* what the file has grown to in this turn */
    enum drop_cause failure; /* of this turn */
} writer;

/* ---- Turns ---- */

static bool
is_our_file(FILE *file)
{
    struct dls_file_id id = dls_file_identify(file);

    return id.volume == recorder.shared->file.volume && id.index == recorder.shared->file.index;
}

/* Another process may give the draft its lasting name at any moment. */
static FILE *
open_file(void)
{
    const char *const paths[] = {recorder.shared->draft, recorder.shared->path};

    for (size_t i = 0; i < DLS_COUNT(paths); i++) {
        FILE *file = dls_is_regular_file(paths[i]) ? dls_fopen(paths[i], 'u') : NULL;

        if (file && is_our_file(file))
            return file;
        if (file)
            fclose(file);
    }
    return NULL;
}

static void
note_error(int error)
{
    if (!error || writer.failure)
        return;
    recorder.shared->disk_error = error;
    writer.failure = DROP_DISK;
}

/* If it returns true, the turn must be ended. Otherwise `failure` says why there is none. */
static bool
begin_turn(void)
{
    writer.failure = recorder.shared->ended_by;
    /* A program that closes every descriptor may have given our number to a file of its own. */
    if (!writer.failure && (!writer.file || !is_our_file(writer.file))) {
        errno = ENOENT;
        writer.file = open_file();
        note_error(writer.file ? 0 : errno);
    }
    if (writer.failure)
        return false;
    dls_file_take_turn(writer.file);
    writer.turn_size = recorder.shared->size;
    writer.failure = recorder.shared->ended_by;
    note_error(recorder_rewind(recorder.shared, writer.file));
    return true;
}

static void
write_bytes(const void *bytes, uint64_t size)
{
    writer.turn_size += size;
    if (!writer.failure && writer.turn_size > recorder.shared->max_size)
        writer.failure = DROP_LIMIT;
    if (!writer.failure)
        note_error(dls_file_write(writer.file, bytes, size));
}

static void
write_piece(void)
{
    note_error(writer.piece.failed ? ENOMEM : 0);
    write_bytes(writer.piece.bytes, writer.piece.size);
    writer.piece.size = 0;
}

/* What was written stays only if the closing records fit after it. `tasks` says how many it was. */
static void
settle_turn(unsigned tasks)
{
    struct recorder_shared *shared = recorder.shared;
    uint64_t size = writer.turn_size;

    recording_put_end(&writer.piece, shared->wanted - shared->written - tasks);
    write_piece();
    if (writer.failure) {
        shared->ended_by = writer.failure;
        recorder_close_file(shared, writer.file);
        return;
    }
    shared->size = size;
    shared->written += tasks;
}

/* ---- Loadables and tasks ---- */

/* During a turn: finds a loadable that any process has written. */
static bool
find_in_file(struct network *network)
{
    const struct recorder_shared *shared = recorder.shared;

    for (uint32_t i = 0; i < shared->loadable_count; i++) {
        if (shared->loadables[i].hash == network->hash) {
            network->number = i;
            network->channel = shared->loadables[i].channel;
            network->is_in_file = true;
        }
    }
    return network->is_in_file;
}

static void
add_to_file(const struct network *network)
{
    const struct recorder_shared *shared = recorder.shared;

    if (shared->loadable_count == RECORDING_MAX_LOADABLES ||
        shared->next_channel + network->facts.count > RECORDING_MAX_CHANNEL)
        writer.failure = DROP_LIMIT;
    recording_put_before_loadable(&writer.piece, shared->loadable_count, network->facts.size);
    write_piece();
    write_bytes(network->bytes, network->facts.size);
    recording_put_after_loadable(&writer.piece, shared->loadable_count, &network->facts,
                                 (uint16_t)shared->next_channel);
    write_piece();
}

static void
write_network(struct network *network)
{
    struct recorder_shared *shared = recorder.shared;

    if (!begin_turn())
        return;
    if (!find_in_file(network))
        add_to_file(network);
    settle_turn(0);
    if (!network->is_in_file && !writer.failure) {
        shared->loadables[shared->loadable_count].hash = network->hash;
        shared->loadables[shared->loadable_count++].channel = (uint16_t)shared->next_channel;
        shared->next_channel += network->facts.count;
        find_in_file(network);
    }
    dls_file_end_turn(writer.file);
}

static void
write_task(struct slot *slot)
{
    struct recorder_shared *shared = recorder.shared;
    const struct network *network = slot->handle->network;
    const cudlaModuleTensorDescriptor *tensors = network->facts.tensors;
    uint32_t count = recorded_tensor_count(&network->facts, slot->task.status);
    const uint8_t *bytes = slot->bytes;

    if (!network->is_in_file) {
        writer.failure = shared->ended_by ? shared->ended_by : DROP_DISK;
        return;
    }
    if (!begin_turn())
        return;
    slot->task.loadable = network->number;
    for (uint32_t i = 0; i < count; bytes += padded_size(&tensors[i++])) {
        recording_put_before_tensor(&writer.piece, &slot->task, (uint16_t)(network->channel + i),
                                    tensors[i].size);
        write_piece();
        write_bytes(bytes, tensors[i].size);
    }
    recording_put_task(&writer.piece, &slot->task);
    write_piece();
    settle_turn(1);
    if (shared->written && !shared->is_at_path)
        shared->is_at_path = rename(shared->draft, shared->path) == 0;
    dls_file_end_turn(writer.file);
}

/* ---- The thread ---- */

/* The caller holds the lock. */
static struct network *
unwritten_network(void)
{
    struct network *network = writer.networks;

    while (network && !network->bytes)
        network = network->next;
    return network;
}

static void
write_for_ever(void)
{
    ASIDE(NULL);

    dls_mutex_lock(&recorder.lock);
    for (;;) {
        struct network *network = unwritten_network();
        struct slot *slot = network ? NULL : queue_take(&writer.slots);

        if (!network && !slot) {
            dls_cond_wait(&writer.has_work, &recorder.lock, DLS_NEVER);
            continue;
        }
        dls_mutex_unlock(&recorder.lock);
        if (network) {
            write_network(network);
            free(network->bytes);
            network->bytes = NULL;
        } else {
            write_task(slot);
            if (writer.failure)
                drop_task(writer.failure);
            free_slot(slot);
        }
        writer.unwritten--;
        dls_mutex_lock(&recorder.lock);
    }
}

void
write_later(struct slot *slot)
{
    writer.unwritten++;
    dls_mutex_lock(&recorder.lock);
    queue_add(&writer.slots, slot);
    dls_cond_signal(&writer.has_work);
    dls_mutex_unlock(&recorder.lock);
}

void
wait_for_writer(uint64_t deadline)
{
    const uint64_t millisecond = 1000000;

    while (writer.unwritten && dls_now() < deadline)
        dls_sleep(millisecond);
}

void
forget_writer(void)
{
    /* A turn belongs to the open file, so a child's copy would outlast a parent that died in one.
     */
    if (writer.file && is_our_file(writer.file))
        fclose(writer.file);
    memset(&writer, 0, sizeof(writer));
}

/* ---- New loadables ---- */

static bool
describe_network(struct network *network, cudlaModule module)
{
    __typeof__(recorder.backend.ModuleGetAttributes) ask = recorder.backend.ModuleGetAttributes;
    struct recorded_loadable *facts = &network->facts;
    cudlaModuleAttribute inputs, outputs;

    if (ask(module, CUDLA_NUM_INPUT_TENSORS, &inputs) != cudlaSuccess ||
        ask(module, CUDLA_NUM_OUTPUT_TENSORS, &outputs) != cudlaSuccess ||
        (uint64_t)inputs.numInputTensors + outputs.numOutputTensors > LOADABLE_MAX_TENSORS)
        return false;
    facts->input_count = inputs.numInputTensors;
    facts->count = inputs.numInputTensors + outputs.numOutputTensors;
    facts->tensors = calloc(facts->count, sizeof(*facts->tensors));
    if (!facts->tensors)
        return false;
    inputs.inputTensorDesc = facts->tensors;
    outputs.outputTensorDesc = facts->tensors + facts->input_count;
    if ((facts->input_count &&
         ask(module, CUDLA_INPUT_TENSOR_DESCRIPTORS, &inputs) != cudlaSuccess) ||
        ask(module, CUDLA_OUTPUT_TENSOR_DESCRIPTORS, &outputs) != cudlaSuccess)
        return false;
    for (uint32_t i = 0; i < facts->count; i++)
        network->task_size += padded_size(&facts->tensors[i]);
    recorder.backend.GetVersion(&facts->cudla_version);
    facts->is_from_fake = recorder.host.is_fake();
    return network->task_size > 0;
}

/* The caller holds the lock. */
static struct network *
network_with(uint64_t hash)
{
    struct network *network = writer.networks;

    while (network && network->hash != hash)
        network = network->next;
    return network;
}

/* The caller holds the lock. Loadables are kept in order, so that the file numbers them so. */
static bool
add_network(struct network *network)
{
    struct network **end = &writer.networks;

    if (!writer.is_running) {
        dls_cond_init(&writer.has_work);
        writer.is_running = dls_thread_start(write_for_ever);
    }
    if (!writer.is_running)
        return false;
    while (*end)
        end = &(*end)->next;
    *end = network;
    writer.unwritten++;
    dls_cond_signal(&writer.has_work);
    return true;
}

/* Two threads may each add the same one, which the writer then finds in the file. */
struct network *
find_network(cudlaModule module, const void *bytes, size_t size)
{
    uint64_t hash = loadable_hash(bytes, size);

    dls_mutex_lock(&recorder.lock);

    struct network *network = network_with(hash);

    dls_mutex_unlock(&recorder.lock);
    if (network || !(network = calloc(1, sizeof(*network))))
        return network;
    network->hash = hash;
    network->facts.size = size;
    network->bytes = malloc(size);

    bool is_added = network->bytes && describe_network(network, module);

    if (is_added) {
        memcpy(network->bytes, bytes, size);
        dls_mutex_lock(&recorder.lock);
        is_added = add_network(network);
        dls_mutex_unlock(&recorder.lock);
    }
    if (is_added)
        return network;
    free(network->facts.tensors);
    free(network->bytes);
    free(network);
    return NULL;
}
