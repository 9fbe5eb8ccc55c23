/*
 * Says what a file is, once a reader has found that it is not what was wanted.
 *
 * Loadables, engines, models and caches lie side by side under names that say little, and a clone
 * or a download may leave something else in their place. Each reader asks here after it has failed,
 * so a wrong guess can spoil a message but never refuse a sound file.
 */
#pragma once

#include "base/platform.h"

enum file_kind {
    FILE_UNKNOWN,
    FILE_EMPTY,
    FILE_LOADABLE,
    FILE_ENGINE,
    FILE_ONNX,
    FILE_CACHE,
    FILE_NPY,
    FILE_RECORDING,
    FILE_ZIP,
    FILE_GZIP,
    FILE_PICTURE,
    FILE_LFS_POINTER,
    FILE_WEB_PAGE
};

/* The start of a file, by which a large one can be judged before it is read. */
struct file_start {
    enum file_kind kind;
    size_t size; /* 0 if the file cannot be read, or can be read only once, as a pipe can */
    uint8_t bytes[64];
};
struct file_start peek_at_file(const char *path);

/*
 * If the bytes are of a known kind other than `wanted`, writes "it is WHAT; CURE" and returns true.
 * The cure is the caller's, unless the kind has a better one, such as `git lfs pull`.
 */
bool explain_wrong_file(const void *bytes, size_t size, enum file_kind wanted, const char *cure,
                        char reason[DLS_REASON_MAX]);
