/* What the fakes saw, told when the process exits: in messages, and as JSON for summary=FILE. */
#include "internal.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"

static bool exiting;

static uint32_t
crc32_of(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;

    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

static void
write_json(FILE *file, const struct dlf_state *state)
{
    static const char *const groups[] = {
        "total",         "devices",      "modules",     "registrations",
        "cuda_memory",   "cuda_streams", "cuda_events", "cuda_other",
        "nvsci_buffers", "nvsci_syncs",  "nvsci_other",
    };
    char name[DLS_ESCAPED(CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN)];

    fprintf(file, "{\n  \"profile\": \"%s\",\n  \"engines\": [", state->options.profile->name);
    for (size_t i = 0; i < state->options.profile->engines; i++)
        fprintf(file,
                "%s{\"submitted\": %" PRIu64 ", \"ended\": %" PRIu64 ", \"failed\": %" PRIu64 "}",
                i ? ", " : "", state->engines[i].submitted, state->engines[i].ended,
                state->engines[i].failed);
    fputs("],\n  \"last_inputs\": [", file);
    for (uint32_t i = 0; state->snapshot && i < state->snapshot->count; i++) {
        const dlashim_fake_tensor *input = &state->snapshot->inputs[i];

        fprintf(file, "%s{\"name\": \"%s\", \"size\": %" PRIu64 ", \"crc32\": %" PRIu32 "}",
                i ? ", " : "",
                dls_escape(name, sizeof(name), input->descriptor->name, DLS_FOR_JSON),
                input->descriptor->size, crc32_of(input->bytes, input->descriptor->size));
    }
    fputs("],\n  \"live\": {", file);
    for (size_t i = 0; i < DLS_COUNT(groups); i++)
        fprintf(file, "%s\"%s\": %" PRIu64, i ? ", " : "", groups[i],
                dlf_live((dlashim_fake_object)i));
    fputs("},\n  \"messages\": {", file);
    for (size_t i = 0; i < DLS_COUNT(state->tallies) && state->tallies[i].count; i++)
        fprintf(file, "%s\"%s\": %" PRIu64, i ? ", " : "", state->tallies[i].id,
                state->tallies[i].count);
    fprintf(file, "},\n  \"problems\": %" PRIu64 "\n}\n", state->problems);
}

/* The shim's notes at exit may come after our own destructor, so each writes the file again. */
void
dlf_refresh_summary(void)
{
    const char *path =
        exiting ? dlf_last_setting(dlf_state()->options.settings, DLF_KEY_SUMMARY) : NULL;
    FILE *file = path ? dls_create_for_process(path) : NULL;

    if (file)
        write_json(file, dlf_state());
    if (path && (!file || fclose(file) != 0)) {
        exiting = false;
        dlf_say_as(DLASHIM_LOG_WARNING, MSG_FILE_ERROR,
                   "cannot write the summary %s: %s; name another file", path, strerror(errno));
    }
}

static __attribute__((destructor)) void
at_exit(void)
{
    if (!dlf_try_begin())
        return;

    uint64_t cuda = dlf_live(DLASHIM_FAKE_CUDA_MEMORY) + dlf_live(DLASHIM_FAKE_CUDA_STREAM) +
                    dlf_live(DLASHIM_FAKE_CUDA_EVENT) + dlf_live(DLASHIM_FAKE_CUDA_OTHER);
    uint64_t nvsci = dlf_live(DLASHIM_FAKE_NVSCI_BUFFER) + dlf_live(DLASHIM_FAKE_NVSCI_SYNC) +
                     dlf_live(DLASHIM_FAKE_NVSCI_OTHER);
    const struct dls_host *host = &dlf_state()->host;

    bool may_speak = host->may_note_leaks && host->may_note_leaks();

    if (dlf_state()->unasked_errors && may_speak)
        dlf_say(MSG_IGNORED_ERROR,
                "at exit: a task failed, and the program never asked; call cudlaGetLastError after "
                "each wait");
    /* The shim notes cuDLA's own leaks. */
    if ((cuda || nvsci) && may_speak)
        dlf_say(MSG_LEAK,
                "at exit: %" PRIu64 " CUDA and %" PRIu64
                " NvSci objects were never freed; summary=FILE in DLASHIM_FAKE tells their kinds",
                cuda, nvsci);
    for (const struct dlf_setting *fault = dlf_state()->options.settings;
         fault && may_speak && dlf_state()->announced; fault = fault->next)
        if (fault->countdown)
            dlf_say(MSG_UNUSED_OPTION,
                    "at exit: the fault for %s never came due, being %" PRIu64
                    " short; lower its N, or run for longer",
                    fault->value, fault->countdown);
    exiting = true;
    dlf_refresh_summary();
    dlf_end(NULL);
}
