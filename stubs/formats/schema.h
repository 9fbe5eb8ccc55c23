/* The slots of the container's tables, as far as we use them. */
#pragma once

enum {
    ROOT_VERSION,
    ROOT_TASKS,
    ROOT_MEMORIES,
    ROOT_BLOBS = 5,
    ROOT_TENSORS,
    ROOT_RELOCATIONS,
    ROOT_SUBMITS,
    ROOT_TARGET
};
enum {
    MEMORY_ID,
    MEMORY_FLAGS = 2,
    MEMORY_SIZE,
    MEMORY_ALIGNMENT,
    MEMORY_BIND = 7,
    MEMORY_TENSOR
};
enum {
    BLOB_NAME,
    BLOB_SIZE,
    BLOB_INTERFACE,
    BLOB_VERSION = 4,
    BLOB_DATA
};
enum {
    TENSOR_NAME,
    TENSOR_ID,
    TENSOR_MEMORY,
    TENSOR_SIZE,
    TENSOR_OFFSET,
    TENSOR_CODES,       /* five: format, type, category, pixel format and mapping */
    TENSOR_SHAPE = 10,  /* four */
    TENSOR_STRIDES = 14 /* eight */
};

enum {
    FLAG_ALLOCATE = 1,
    FLAG_INPUT = 4,
    FLAG_OUTPUT = 8
};

#define IDENTIFIER "NVDA"
/* An empty blob of this name marks a stand-in. Its version is that of the stand-in format. */
#define STAND_IN_BLOB "dlashim-stand-in"
#define STAND_IN_FORMAT 1
