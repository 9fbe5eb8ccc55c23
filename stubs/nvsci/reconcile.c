/*
 * Reconciling merges what several parties ask for into one list. Validating asks whether such a
 * list would satisfy a party. Both go by the rule that the schema gives each key.
 */
#include "list.h"

#define BAD NvSciError_BadParameter

/* An array may be longer than its tensor has dimensions, so only the common part is compared. */
static bool
values_agree(const struct nvsci_slot *one, const struct nvsci_slot *other,
             const struct nvsci_key *key)
{
    size_t length = nvsci_length(one, key->key);

    if (length > nvsci_length(other, key->key))
        length = nvsci_length(other, key->key);
    return !length || memcmp(nvsci_element(one, key->key, 0), nvsci_element(other, key->key, 0),
                             length * key->element_size) == 0;
}

static int
merge_equal(struct nvsci_slot *merged, const struct nvsci_slot *slot, const struct nvsci_key *key)
{
    size_t length = nvsci_length(slot, key->key);

    if (!values_agree(merged, slot, key))
        return dlf_refuse(NvSciError_ReconciliationFailed, MSG_BAD_ATTRIBUTES,
                          "the lists disagree on %s; give it one value", key->name);
    if (length > nvsci_length(merged, key->key))
        nvsci_store(merged, key->key, nvsci_element(slot, key->key, 0), length);
    return 0;
}

static void
merge_largest(struct nvsci_slot *merged, const struct nvsci_slot *slot, int key)
{
    for (size_t i = 0; i < nvsci_length(slot, key); i++)
        if (nvsci_number(slot, key, i) >= nvsci_number(merged, key, i))
            nvsci_put(merged, key, i, nvsci_number(slot, key, i));
}

static int
merge_union(struct nvsci_slot *merged, const struct nvsci_slot *slot, const struct nvsci_key *key)
{
    for (size_t i = 0; i < nvsci_length(slot, key->key); i++) {
        const void *element = nvsci_element(slot, key->key, i);
        size_t length = nvsci_length(merged, key->key);

        if (nvsci_find(merged, key->key, element, key->element_size))
            continue;
        if (length == key->max_length)
            return dlf_refuse(NvSciError_ReconciliationFailed, MSG_LIMIT,
                              "the lists have more than %zu values of %s between them; give fewer",
                              key->max_length, key->name);
        nvsci_put_element(merged, key->key, length, element);
    }
    return 0;
}

static int
merge_key(struct nvsci_slot *merged, const struct nvsci_slot *slot, const struct nvsci_key *key)
{
    switch (key->rule) {
    case NVSCI_AGREE:
        return merge_equal(merged, slot, key);
    case NVSCI_UNION:
        return merge_union(merged, slot, key);
    case NVSCI_LARGEST:
        merge_largest(merged, slot, key->key);
        break;
    case NVSCI_FLAG:
        nvsci_put(merged, key->key, 0,
                  nvsci_number(merged, key->key, 0) || nvsci_number(slot, key->key, 0));
        break;
    case NVSCI_SPECIAL:
        break;
    }
    return 0;
}

static int
merge_slots(struct nvsci_slot *merged, const struct nvsci_inputs *inputs)
{
    const struct nvsci_schema *schema = merged->schema;

    for (size_t slot = 0; slot < inputs->count; slot++) {
        for (size_t key = 0; key < schema->key_count; key++) {
            int status = merge_key(merged, inputs->slots[slot], &schema->keys[key]);

            if (status)
                return status;
        }
    }
    return schema->reconcile(merged, inputs->slots, inputs->count);
}

int
nvsci_list_reconcile(const char *call, const struct nvsci_schema *schema, const void *lists,
                     size_t count, void *merged, void *conflict)
{
    DLF_SCOPE int status = nvsci_begin(call, lists && count && merged && conflict);
    struct nvsci_inputs inputs;

    /* Programs free this whatever the outcome, having never set it. */
    if (conflict)
        memset(conflict, 0, sizeof(void *));
    if (!status)
        status = nvsci_gather(schema, lists, count, &inputs);
    if (status)
        return status;

    struct nvsci_slot result = {.schema = schema};
    const struct nvsci_slot *slot = &result;

    status = merge_slots(&result, &inputs);
    if (status == NvSciError_ReconciliationFailed)
        nvsci_give(conflict, nvsci_list_new(inputs.module, NVSCI_WRITABLE, &slot, 1));
    if (status)
        return status;
    return nvsci_give(merged, nvsci_list_new(inputs.module, NVSCI_RECONCILED, &slot, 1));
}

static bool
is_at_least(const struct nvsci_slot *merged, const struct nvsci_slot *wanted, int key)
{
    for (size_t i = 0; i < nvsci_length(wanted, key); i++)
        if (nvsci_number(merged, key, i) < nvsci_number(wanted, key, i))
            return false;
    return true;
}

static bool
has_every_element(const struct nvsci_slot *merged, const struct nvsci_slot *wanted,
                  const struct nvsci_key *key)
{
    for (size_t i = 0; i < nvsci_length(wanted, key->key); i++)
        if (!nvsci_find(merged, key->key, nvsci_element(wanted, key->key, i), key->element_size))
            return false;
    return true;
}

static bool
satisfies(const struct nvsci_slot *merged, const struct nvsci_slot *wanted,
          const struct nvsci_key *key)
{
    switch (key->rule) {
    case NVSCI_AGREE:
        return nvsci_length(merged, key->key) && values_agree(merged, wanted, key);
    case NVSCI_LARGEST:
        return is_at_least(merged, wanted, key->key);
    case NVSCI_FLAG:
        return nvsci_number(merged, key->key, 0) || !nvsci_number(wanted, key->key, 0);
    case NVSCI_UNION:
        return has_every_element(merged, wanted, key);
    case NVSCI_SPECIAL:
        break;
    }
    return merged->schema->satisfies(merged, wanted, key->key);
}

/* A correct program may ask and be told no, so the reason is only a note. */
static bool
satisfies_slot(const struct nvsci_slot *merged, const struct nvsci_slot *wanted)
{
    for (size_t i = 0; i < merged->schema->key_count; i++) {
        const struct nvsci_key *key = &merged->schema->keys[i];

        if (wanted->sizes[i] && !satisfies(merged, wanted, key)) {
            dlf_say_as(DLASHIM_LOG_NOTE, MSG_BAD_ATTRIBUTES,
                       "the reconciled list does not give the %s that is asked for; reconcile with "
                       "a list that asks for it",
                       key->name);
            return false;
        }
    }
    return true;
}

int
nvsci_check_lists(const struct nvsci_list *reconciled, const void *lists, size_t count)
{
    const struct nvsci_schema *schema = reconciled->slots[0].schema;
    struct nvsci_inputs inputs;
    int status = nvsci_gather(schema, lists, count, &inputs);

    if (status)
        return status;
    if (inputs.module != reconciled->module)
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                          "the lists are from another module than the reconciled one; use one "
                          "module for all");
    for (size_t i = 0; i < inputs.count; i++)
        if (!satisfies_slot(reconciled->slots, inputs.slots[i]))
            return schema->mismatch;
    return NvSciError_Success;
}

int
nvsci_list_validate(const char *call, const struct nvsci_schema *schema, void *reconciled,
                    const void *lists, size_t count, bool *valid)
{
    DLF_SCOPE int status = nvsci_begin(call, lists && count && valid);
    const struct nvsci_list *found =
        nvsci_require_reconciled(reconciled, schema->list_kind, &status);

    if (found)
        status = nvsci_check_lists(found, lists, count);
    if (valid)
        *valid = status == NvSciError_Success;
    return status;
}

int
nvsci_list_validate_pairs(const char *call, const struct nvsci_schema *schema, void *reconciled,
                          const void *pairs, size_t count)
{
    DLF_SCOPE int status = nvsci_begin(call, pairs && count);
    const struct nvsci_list *found =
        nvsci_require_reconciled(reconciled, schema->list_kind, &status);
    struct nvsci_slot wanted = {.schema = schema};

    if (!found)
        return status;
    status = nvsci_store_pairs(&wanted, pairs, count, NVSCI_IN_OUT);
    if (!status && !satisfies_slot(found->slots, &wanted))
        return NvSciError_AttrListValidationFailed;
    return status;
}
