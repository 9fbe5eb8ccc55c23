/*
 * Attribute lists, which work alike in NvSciBuf and NvSciSync.
 *
 * A function with a `call` parameter is the whole of that public function in either library: it
 * takes the lock, its outputs are the addresses of handles, and it returns an NvSciError. The
 * others expect the caller to hold the lock.
 */
#pragma once

#include "slot.h"

#define NVSCI_MAX_SLOTS 64

enum nvsci_list_state {
    NVSCI_WRITABLE,
    NVSCI_APPENDED,
    NVSCI_RECONCILED,
};

struct nvsci_list {
    struct dlf_object object;
    struct dlf_object *module; /* held */
    enum nvsci_list_state state;
    bool borrowed; /* It is an object's, and not the program's to free. */
    char *dump;    /* owned; the text of the latest DebugDump, or NULL */
    size_t slot_count;
    struct nvsci_slot slots[];
};

/* The layout of both libraries' key-value pairs. */
struct nvsci_pair {
    int key;
    const void *value;
    size_t size;
} __attribute__((may_alias));

/* The slots of an array of unreconciled lists. Everything here is borrowed from those lists. */
struct nvsci_inputs {
    struct dlf_object *module;
    size_t count;
    const struct nvsci_slot *slots[NVSCI_MAX_SLOTS];
};

/* ---- list.c ---- */

/* dlf_begin() for a call that needs `arguments` to be true. */
int nvsci_begin(const char *call, bool arguments);
/* Stores the handle of a new object at `output`. A NULL object means that memory ran out. */
int nvsci_give(void *output, const void *object);

/* A list with copies of the slots, for the caller to give away or close. NULL if out of memory. */
struct nvsci_list *nvsci_list_new(struct dlf_object *module, enum nvsci_list_state state,
                                  const struct nvsci_slot *const *slots, size_t count);
/* A copy of a reconciled list for an object to keep, and to close. NULL if out of memory. */
struct nvsci_list *nvsci_list_keep(const struct nvsci_list *list);
/* The reconciled list `handle`. Refuses like dlf_require(). */
struct nvsci_list *nvsci_require_reconciled(void *handle, enum dlf_kind kind, int *status);
/* Collects the slots of `count` handles, or refuses them. */
int nvsci_gather(const struct nvsci_schema *schema, const void *handles, size_t count,
                 struct nvsci_inputs *inputs);
/* Stores pairs whose keys go in one of `directions`, or refuses them, having stored some. */
int nvsci_store_pairs(struct nvsci_slot *slot, const struct nvsci_pair *pairs, size_t count,
                      enum nvsci_direction directions);

int nvsci_check_version(const char *call, bool is_ours, bool *compatible);
int nvsci_module_open(const char *call, const struct nvsci_schema *schema, void *module);
/* Closes any handle of the program's. NULL is ignored. */
void nvsci_free(const char *call, void *handle, enum dlf_kind kind);
int nvsci_list_create(const char *call, const struct nvsci_schema *schema, void *module,
                      void *list);
int nvsci_list_clone(const char *call, const struct nvsci_schema *schema, void *original,
                     void *clone);
int nvsci_list_append(const char *call, const struct nvsci_schema *schema, const void *lists,
                      size_t count, void *appended);
int nvsci_list_set(const char *call, const struct nvsci_schema *schema, void *list,
                   const void *pairs, size_t count);
int nvsci_list_get(const char *call, const struct nvsci_schema *schema, void *list, size_t slot,
                   void *pairs, size_t count);
/* Returns the count, or 0 for a handle that it refuses. */
size_t nvsci_list_slot_count(const char *call, const struct nvsci_schema *schema, void *list);
int nvsci_list_is_reconciled(const char *call, const struct nvsci_schema *schema, void *list,
                             bool *reconciled);
int nvsci_list_dump(const char *call, const struct nvsci_schema *schema, void *list, void **text,
                    size_t *size);

/* ---- reconcile.c ---- */

/* Whether a reconciled list satisfies `count` unreconciled ones. Returns an NvSciError. */
int nvsci_check_lists(const struct nvsci_list *reconciled, const void *lists, size_t count);

int nvsci_list_reconcile(const char *call, const struct nvsci_schema *schema, const void *lists,
                         size_t count, void *merged, void *conflict);
int nvsci_list_validate(const char *call, const struct nvsci_schema *schema, void *reconciled,
                        const void *lists, size_t count, bool *valid);
int nvsci_list_validate_pairs(const char *call, const struct nvsci_schema *schema, void *reconciled,
                              const void *pairs, size_t count);

/* ---- peers.c: the keys by which both libraries describe other processes and chips ---- */

/* Checks the value of a key that holds NvSciBufPeerHwEngine. */
int nvsci_check_engines(const struct nvsci_slot *slot, int key);
NvSciBufHwEngName nvsci_engine(const struct nvsci_slot *slot, int key, size_t index);

/* Each of these is in its own library only. */
extern const struct nvsci_schema nvsci_buf_schema, nvsci_sync_schema;
