/* Every copy and fill is a transfer: so many rows of so many bytes. */
#pragma once

#include "driver.h"

/* One end of a transfer, as the program named it. */
struct side {
    uintptr_t address;
    size_t pitch;      /* from one row to the next; unused if there is one row */
    bool must_be_cuda; /* the call says that it is not pageable memory */
};

struct transfer_plan {
    struct side to, from;
    size_t width, rows;
    bool is_in_graph;
    bool is_fill;     /* then `from` is unused, */
    uint32_t pattern; /* and these four bytes repeat from the start of each row */
};

/* Gives up the lock if the transfer is one that CUDA waits for. */
int transfer_submit(const struct transfer_plan *plan, CUstream handle, bool asynchronous);
