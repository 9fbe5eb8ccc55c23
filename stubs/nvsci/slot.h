/*
 * The keys and values of one party, which NvSci calls a slot. A new list has one slot, an appended
 * list has all those that went into it, and reconciling merges slots into one.
 *
 * A slot is plain data and may be copied by assignment. Its values lie at fixed places inside it,
 * so a pointer that a program has been given stays good while other keys are set.
 */
#pragma once

#include <nvscisync.h>

#include "core/core.h"

#define NVSCI_MAX_KEYS 24
#define NVSCI_SLOT_BYTES 4608

enum nvsci_direction {
    NVSCI_IN = 1,  /* A program may set the key. */
    NVSCI_OUT = 2, /* A reconciled list has it. */
    NVSCI_IN_OUT = 3,
};

/* How the slots' values are merged, and what a reconciled value must be to satisfy a slot. */
enum nvsci_rule {
    NVSCI_AGREE,   /* All are equal. */
    NVSCI_LARGEST, /* The largest, for each element. */
    NVSCI_FLAG,    /* True if any is true, and never unset. */
    NVSCI_UNION,   /* Each element that any has. */
    NVSCI_SPECIAL, /* The schema's own functions see to it. */
};

struct nvsci_key {
    int key;
    const char *name;
    size_t element_size, max_length;
    enum nvsci_direction direction;
    enum nvsci_rule rule;
};

/* Those who can wait for a sync object or signal it. */
enum nvsci_party {
    NVSCI_CPU = 1,
    NVSCI_DLA = 2,
    NVSCI_CUDA = 4,
    NVSCI_OTHER = 8
};

struct nvsci_slot {
    const struct nvsci_schema *schema;
    unsigned engine;                /* The nvsci_party that filled it in, or 0. */
    unsigned signallers, waiters;   /* Sets of nvsci_party, once it is reconciled. */
    bool locked[NVSCI_MAX_KEYS];    /* The key has been set, and not merely inherited by a clone. */
    uint16_t sizes[NVSCI_MAX_KEYS]; /* In bytes; 0 if the key is unset. */
    _Alignas(8) uint8_t bytes[NVSCI_SLOT_BYTES];
};

/* What sets one library's lists apart. The functions return 0, or refuse the call. */
struct nvsci_schema {
    enum dlf_kind module_kind, list_kind;
    const struct nvsci_key *keys;
    size_t key_count;
    /* The status for a reconciled list that does not satisfy an unreconciled one. */
    int mismatch;
    /* Checks a slot that has just been given values. */
    int (*check_values)(const struct nvsci_slot *slot);
    /* Checks a slot that is to be cloned or appended. May be NULL. */
    int (*check_copy)(const struct nvsci_slot *slot);
    /* Finishes `merged`, after the keys' own rules. */
    int (*reconcile)(struct nvsci_slot *merged, const struct nvsci_slot *const *slots,
                     size_t count);
    /* Whether `merged` satisfies the value that `wanted` has for an NVSCI_SPECIAL key. */
    bool (*satisfies)(const struct nvsci_slot *merged, const struct nvsci_slot *wanted, int key);
};

/* The key's place in the schema, or -1. Every other function needs a key that the schema has. */
int nvsci_key_index(const struct nvsci_schema *schema, int key);
const struct nvsci_key *nvsci_key(const struct nvsci_schema *schema, int key);

/* The number of the value's elements, which is 0 if the key is unset. */
size_t nvsci_length(const struct nvsci_slot *slot, int key);
/* Points into the slot. NULL if there is no such element. */
const void *nvsci_element(const struct nvsci_slot *slot, int key, size_t index);
/* An element as an unsigned number, or 0 if there is none. */
uint64_t nvsci_number(const struct nvsci_slot *slot, int key, size_t index);
/* The first element that starts with these bytes, or NULL. */
const void *nvsci_find(const struct nvsci_slot *slot, int key, const void *start, size_t size);

/* Replaces the whole value. */
void nvsci_store(struct nvsci_slot *slot, int key, const void *elements, size_t length);
/* These set one element, and lengthen the value to hold it. */
void nvsci_put_element(struct nvsci_slot *slot, int key, size_t index, const void *element);
void nvsci_put(struct nvsci_slot *slot, int key, size_t index, uint64_t number);
