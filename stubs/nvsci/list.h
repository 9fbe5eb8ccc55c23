/* Attribute lists, which work alike in NvSciBuf and NvSciSync. The caller holds the lock. */
#pragma once

#include <nvscisync.h>

#include "core/core.h"

#define NVSCI_MAX_KEYS 24
#define NVSCI_MAX_VALUE 128 /* bytes */

struct nvsci_key {
    int key;
    const char *name;
    size_t size, most; /* of an element, and how many of them a value may have */
    enum {
        NVSCI_IN = 1,
        NVSCI_OUT = 2,
        NVSCI_IN_OUT = 3
    } direction;
    enum {
        NVSCI_BY_HAND,
        NVSCI_AGREE,
        NVSCI_LARGEST,
        NVSCI_UNION
    } merge;
};

struct nvsci_list;

/* What sets one library's lists apart. */
struct nvsci_schema {
    enum dlf_kind module_kind, list_kind;
    const struct nvsci_key *keys;
    size_t key_count;
    /* Judges a list that has just been given values. */
    int (*validate)(const struct nvsci_list *list);
    /* Finishes `merged` after the keys' own rules. */
    int (*reconcile)(struct nvsci_list *merged, struct nvsci_list *const *lists, size_t count);
};

/* Those who can wait for a sync object or signal it. */
enum nvsci_party {
    NVSCI_CPU = 1,
    NVSCI_DLA = 2,
    NVSCI_CUDA = 4,
    NVSCI_OTHER = 8
};

struct nvsci_list {
    struct dlf_object object;
    const struct nvsci_schema *schema;
    struct dlf_object *module; /* held */
    bool reconciled;
    bool borrowed;                /* it is an object's, and not the program's to free */
    unsigned signallers, waiters; /* sets of nvsci_party */
    struct nvsci_value {
        size_t size; /* 0 if unset */
        _Alignas(8) uint8_t bytes[NVSCI_MAX_VALUE];
    } values[NVSCI_MAX_KEYS];
};

/* The layout of both libraries' key-value pairs. */
struct nvsci_pair {
    int key;
    const void *value;
    size_t size;
} __attribute__((may_alias));

/* `key` must be one of the schema's. */
const struct nvsci_value *nvsci_value(const struct nvsci_list *list, int key);
/* Element `index` as an unsigned number, or 0 if there is none. */
uint64_t nvsci_number(const struct nvsci_list *list, int key, size_t index);
size_t nvsci_length(const struct nvsci_list *list, int key);
/* Sets element `index`, and lengthens the value to hold it. */
void nvsci_put(struct nvsci_list *list, int key, size_t index, uint64_t number);

/* A copy for an object to keep, and to close. NULL if out of memory. */
struct nvsci_list *nvsci_list_keep(const struct nvsci_list *list);
/* dlf_begin() for a call that needs `arguments` to be true. */
int nvsci_begin(const char *call, bool arguments);

/* The libraries' functions. Outputs are the addresses of handles. Each returns an NvSciError. */
int nvsci_check_version(uint32_t major, uint32_t minor, uint32_t our_minor, bool *compatible);
int nvsci_module_open(const struct nvsci_schema *schema, void *module);
int nvsci_list_create(const struct nvsci_schema *schema, void *module, void *list);
int nvsci_list_clone(const struct nvsci_schema *schema, void *original, void *list);
int nvsci_list_set(const struct nvsci_schema *schema, void *list, const void *pairs, size_t count);
int nvsci_list_get(const struct nvsci_schema *schema, void *list, void *pairs, size_t count);
int nvsci_list_is_reconciled(const struct nvsci_schema *schema, void *list, bool *reconciled);
int nvsci_list_reconcile(const struct nvsci_schema *schema, const void *lists, size_t count,
                         void *merged, void *conflict);
/* Closes any handle of the program's. NULL is ignored. */
void nvsci_free(const char *call, void *handle, enum dlf_kind kind);

/* The reconciled list `handle`, for allocating from. Refuses like dlf_require(). */
struct nvsci_list *nvsci_require_reconciled(void *handle, enum dlf_kind kind, int *status);

static inline int
nvsci_null_argument(void)
{
    dlf_refuse(0, MSG_BAD_ARGUMENT, "an argument is NULL, or a count is 0; supply it");
    return NvSciError_BadParameter;
}

static inline int
nvsci_give(void *output, const void *object)
{
    if (!object)
        return dlf_no_memory(NvSciError_InsufficientMemory);
    memcpy(output, &((const struct dlf_object *)object)->handle, sizeof(void *));
    return NvSciError_Success;
}
