/* NvSci's objects as the fake DLA and the fake CUDA driver see them. The caller holds the lock. */
#pragma once

#include "list.h"
#include "races/races.h"
#include "races/registry.h"

/* The UUID of the fake's one GPU: 16 bytes with the terminator. */
#define NVSCI_GPU_UUID "dlashim-fake-00"
#define NVSCI_TASK_STATUS_SLOTS 1024

/* What all duplicates of an NvSciBufObj share. */
struct nvsci_memory {
    struct dlf_object object;
    struct dlf_block *block;             /* held */
    struct nvsci_list *list;             /* closed with this */
    const struct nvsci_slot *attributes; /* those of `list` */
};

struct nvsci_buffer {
    struct dlf_object object;
    struct nvsci_memory *memory;       /* held */
    struct nvsci_list *read_only_list; /* closed with this; NULL if the object is writable */
    bool writable;
};

/*
 * What sync objects and fences refer to. Fences are copied by assignment and often never cleared,
 * so they name it by handle and are counted apart: no slip of theirs can free it under a holder.
 */
struct nvsci_sync {
    struct dlf_timeline timeline;
    struct nvsci_list *list;             /* closed with this */
    const struct nvsci_slot *attributes; /* those of `list` */
    uint64_t holders, fences;
    bool is_sync_point, is_deterministic, cpu_access;
    unsigned warned;       /* the parties that have been told of a wrong role */
    uint64_t timestamps[]; /* if the timeline has any */
};

struct nvsci_sync_object {
    struct dlf_object object;
    struct nvsci_sync *sync; /* a holder of it */
};

/* The words of an NvSciSyncFence's payload. */
enum {
    NVSCI_FENCE_SYNC, /* The handle of its nvsci_sync. */
    NVSCI_FENCE_VALUE,
    NVSCI_FENCE_ID,             /* The id that the program gave, which it gets back. */
    NVSCI_FENCE_TIMESTAMP_SLOT, /* 1 more than the slot that the program gave, or 0. */
};

struct nvsci_sync *nvsci_hold(struct nvsci_sync *sync);
void nvsci_let_go(struct nvsci_sync *sync);

/* Drops what the fence held. A point with no timeline clears it. */
void nvsci_write_fence(NvSciSyncFence *fence, struct dlf_point point);
/* A cleared fence gives a point that is reached. Returns 0, or `refusal` with a message. */
int nvsci_read_fence(const NvSciSyncFence *fence, struct dlf_point *point, int refusal);

/* Writes an engine's needs into the program's list. Returns 0, or `refusal` with a message. */
int nvsci_fill_list(struct nvsci_list *list, enum nvsci_party party, bool waits, bool signals,
                    int refusal);
/* Warns once if the object was not reconciled for this use. Returns whether to refuse. */
bool nvsci_check_role(struct nvsci_sync *sync, enum nvsci_party party, bool signalling);
