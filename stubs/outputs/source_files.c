/* Outputs from raw buffers named frame<N>-output<I>.bin, such as `dlashim infer` writes. */
#include "source_kinds.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/abridge.h"
#include "formats/identify.h"

struct files {
    struct source source;
    uint64_t frames;
    char folder[DLS_PATH_MAX]; /* absolute, since the program may move to another */
};

/* Sets errno. */
static FILE *
open_file(const struct files *files, uint64_t frame, size_t output, char path[DLS_PATH_MAX])
{
    errno = ENAMETOOLONG;
    return dls_format(path, DLS_PATH_MAX, "%s/frame%" PRIu64 "-output%zu.bin", files->folder, frame,
                      output)
               ? dls_fopen(path, 'r')
               : NULL;
}

static bool
exists(const struct files *files, uint64_t frame, size_t output)
{
    char path[DLS_PATH_MAX];
    FILE *file = open_file(files, frame, output, path);
    bool found = file != NULL;

    if (found)
        fclose(file);
    return found;
}

static bool
refuse_size(FILE *file, const char *path, long size, const cudlaModuleTensorDescriptor *tensor,
            char reason[DLS_REASON_MAX])
{
    char start[64], what[DLS_REASON_MAX];
    size_t length = fseek(file, 0, SEEK_SET) == 0 ? fread(start, 1, sizeof(start), file) : 0;

    dls_because(reason, "%s has %ld bytes where the output \"%s\" has %" PRIu64, path, size,
                tensor->name, tensor->size);
    if (length && explain_wrong_file(start, length, FILE_UNKNOWN, "give the raw buffer", what))
        dls_append(reason, DLS_REASON_MAX, " (%s)", what);
    return false;
}

/* Checks the file's size, and reads it unless `to` is NULL. */
static bool
read_output(const struct files *files, uint64_t frame, size_t output,
            const cudlaModuleTensorDescriptor *tensor, void *to, char reason[DLS_REASON_MAX])
{
    char path[DLS_PATH_MAX];
    FILE *file = open_file(files, frame, output, path);
    /* A folder opens, and fails only when it is read. */
    bool readable = file && (getc(file) != EOF || !ferror(file)) && fseek(file, 0, SEEK_END) == 0;
    long size = readable ? ftell(file) : -1;
    const char *shown = ABRIDGED_PATH(path);
    bool sound = true;

    if (size < 0)
        sound = dls_because(reason, "%s cannot be read: %s", shown, strerror(errno));
    else if ((uint64_t)size != tensor->size)
        sound = refuse_size(file, shown, size, tensor, reason);
    else if (to && (fseek(file, 0, SEEK_SET) != 0 || fread(to, tensor->size, 1, file) != 1))
        sound = dls_because(reason, "%s cannot be read to its end", shown);
    if (file)
        fclose(file);
    return sound;
}

static bool
compute(struct source *source, const dlashim_fake_task *task, uint64_t turn,
        struct task_failure *failure)
{
    const struct files *files = (const struct files *)source;
    char *reason = failure->reason;

    for (size_t i = 0; i < task->output_count; i++) {
        if (!read_output(files, turn % files->frames, i, task->outputs[i].descriptor,
                         task->outputs[i].bytes, reason)) {
            dls_append(reason, DLS_REASON_MAX,
                       "; leave the files alone while the module is loaded");
            return false;
        }
    }
    return true;
}

static void
destroy(struct source *source)
{
    free(source);
}

static enum fit
count_frames(struct files *files, const struct loadable *loadable, char reason[DLS_REASON_MAX])
{
    const cudlaModuleTensorDescriptor *outputs = loadable->tensors + loadable->input_count;

    if (exists(files, 0, loadable->output_count)) {
        dls_because(reason, "its frames have more outputs than %" PRIu32, loadable->output_count);
        return MISFITS;
    }
    /* A frame that has lost its first file must not pass for the end. */
    for (; exists(files, files->frames, 0) || exists(files, files->frames, 1) ||
           exists(files, files->frames + 1, 0);
         files->frames++) {
        for (size_t i = 0; i < loadable->output_count; i++) {
            if (read_output(files, files->frames, i, &outputs[i], NULL, reason))
                continue;
            if (!files->frames)
                return MISFITS;
            dls_append(reason, DLS_REASON_MAX,
                       "; each frame needs a raw buffer for each output, with no gaps");
            return BROKEN;
        }
    }
    if (files->frames)
        return FITS;
    dls_because(
        reason,
        "there is no readable frame0-output0.bin in %s; files= takes a folder of raw buffers, such "
        "as `dlashim infer` writes",
        ABRIDGED_PATH(files->folder));
    return BROKEN;
}

enum fit
source_open_files(const struct source_request *request, const char *folder, struct source **source,
                  char reason[DLS_REASON_MAX])
{
    struct files *files = malloc(sizeof(*files));

    if (!files) {
        dls_because(reason, "there is no memory to open %s", folder);
        return BROKEN;
    }
    *files = (struct files){.source = {.compute = compute, .destroy = destroy}};
    if (!dls_real_path(folder, files->folder))
        dls_format(files->folder, sizeof(files->folder), "%s", folder);

    enum fit fit = count_frames(files, request->loadable, reason);

    if (fit == FITS)
        *source = &files->source;
    else
        free(files);
    return fit;
}
