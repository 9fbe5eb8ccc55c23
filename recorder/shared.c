#include "shared.h"

#include <errno.h>
#include <stdlib.h>

const char *const drop_words[DROP_CAUSES][2] = {
    [DROP_BEHIND] = {"the disk fell behind, or too many were in flight",
                     "record to a faster disk, or fewer tasks with --tasks"},
    [DROP_LIMIT] = {"the file reached its limit", "raise --max-size, or choose tasks with --tasks"},
    [DROP_DISK] = {"the file could not be written", "make room, or set --max-size"},
    [DROP_CLOSED_BUFFER] = {"neither the CPU nor CUDA could read a buffer",
                            "give the NvSciBuf NeedCpuAccess, or a GpuId"},
    [DROP_ODD_FORM] = {"a standalone task wrote over its own input, or had stored signals",
                       "give it buffers and signals of its own"},
    [DROP_NO_MEANS] = {"the recorder could not get memory, a thread, or an object of CUDA or NvSci",
                       "free some memory, and run `dlashim doctor`"},
    [DROP_UNKNOWN_END] = {"its own end was not seen, as when several are in flight at a failure",
                          "wait for each task before its handle is destroyed"},
};

int
recorder_rewind(const struct recorder_shared *shared, FILE *file)
{
    long size = (long)shared->size;

    clearerr(file);
    return dls_file_cut(file, size) && fseek(file, size, SEEK_SET) == 0 ? 0 : errno;
}

int
recorder_close_file(const struct recorder_shared *shared, FILE *file)
{
    struct recording_piece end = {0};
    int error = recorder_rewind(shared, file);

    /* Tasks that are still on their way count as dropped, since this may be the last turn. */
    recording_put_end(&end, shared->wanted - shared->written);
    if (!error)
        error = end.failed ? ENOMEM : dls_file_write(file, (const char *)end.bytes, end.size);
    free(end.bytes);
    return error;
}
