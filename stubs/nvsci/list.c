/* Making, setting and reading attribute lists. */
#include "list.h"

#include <assert.h>
#include <stdlib.h>

#define BAD NvSciError_BadParameter

int
nvsci_begin(const char *call, bool arguments)
{
    int status = dlf_begin(call, DLF_NVSCI);

    if (status || arguments)
        return status;
    return dlf_refuse(BAD, MSG_BAD_ARGUMENT, "an argument is NULL, or a count is 0; supply it");
}

int
nvsci_give(void *output, const void *object)
{
    assert(output);
    if (!object)
        return dlf_no_memory(NvSciError_InsufficientMemory);
    memcpy(output, &((const struct dlf_object *)object)->handle, sizeof(void *));
    return NvSciError_Success;
}

int
nvsci_check_version(const char *call, bool is_ours, bool *compatible)
{
    DLF_SCOPE int status = nvsci_begin(call, compatible);

    if (!status && compatible)
        *compatible = is_ours;
    return status;
}

int
nvsci_module_open(const char *call, const struct nvsci_schema *schema, void *module)
{
    DLF_SCOPE int status = nvsci_begin(call, module);

    if (status)
        return status;
    return nvsci_give(module, dlf_create(schema->module_kind, sizeof(struct dlf_object), NULL));
}

void
nvsci_free(const char *call, void *handle, enum dlf_kind kind)
{
    DLF_SCOPE int status = dlf_begin(call, DLF_CONTROL);

    if (!handle)
        return;

    void *object = dlf_require(handle, kind, BAD, &status);
    bool is_list = kind == DLF_BUF_LIST || kind == DLF_SYNC_LIST;

    if (object && is_list && ((struct nvsci_list *)object)->borrowed)
        dlf_refuse(BAD, MSG_BAD_ARGUMENT, "this list belongs to an object; do not free it");
    else
        dlf_close(object);
}

static void
destroy_list(void *object)
{
    struct nvsci_list *list = object;

    dlf_unref(list->module);
    free(list->dump);
}

struct nvsci_list *
nvsci_list_new(struct dlf_object *module, enum nvsci_list_state state,
               const struct nvsci_slot *const *slots, size_t count)
{
    assert(count >= 1 && count <= NVSCI_MAX_SLOTS);

    size_t size = sizeof(struct nvsci_list) + count * sizeof(struct nvsci_slot);
    struct nvsci_list *list = dlf_create(slots[0]->schema->list_kind, size, destroy_list);

    if (!list)
        return NULL;
    list->module = dlf_ref(module);
    list->state = state;
    list->slot_count = count;
    for (size_t i = 0; i < count; i++)
        list->slots[i] = *slots[i];
    return list;
}

static struct nvsci_list *
copy_list(const struct nvsci_list *list)
{
    const struct nvsci_slot *slots[NVSCI_MAX_SLOTS];

    for (size_t i = 0; i < list->slot_count; i++)
        slots[i] = &list->slots[i];
    return nvsci_list_new(list->module, list->state, slots, list->slot_count);
}

struct nvsci_list *
nvsci_list_keep(const struct nvsci_list *list)
{
    struct nvsci_list *kept = copy_list(list);

    if (kept) {
        kept->borrowed = true;
        dlf_exempt(kept);
    }
    return kept;
}

struct nvsci_list *
nvsci_require_reconciled(void *handle, enum dlf_kind kind, int *status)
{
    struct nvsci_list *list = dlf_require(handle, kind, BAD, status);

    if (!list || list->state == NVSCI_RECONCILED)
        return list;
    *status = dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                         "the list is not reconciled; pass the list that reconciling gives");
    return NULL;
}

/* What is wrong with adding `list` to the inputs, or NULL. */
static const char *
input_fault(const struct nvsci_inputs *inputs, const struct nvsci_list *list)
{
    if (list->state == NVSCI_RECONCILED)
        return "is reconciled already";
    if (inputs->count && list->module != inputs->module)
        return "is from another module than the first";
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->slots[i] == list->slots)
            return "is given twice";
    return NULL;
}

int
nvsci_gather(const struct nvsci_schema *schema, const void *handles, size_t count,
             struct nvsci_inputs *inputs)
{
    int status = 0;

    assert(handles);
    *inputs = (struct nvsci_inputs){0};
    for (size_t i = 0; i < count; i++) {
        void *handle;

        memcpy(&handle, (const char *)handles + i * sizeof(handle), sizeof(handle));

        const struct nvsci_list *list = dlf_require(handle, schema->list_kind, BAD, &status);

        if (!list)
            return status;

        const char *fault = input_fault(inputs, list);

        if (fault)
            return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                              "list %zu %s; pass distinct, unreconciled lists of one module", i,
                              fault);
        if (inputs->count + list->slot_count > NVSCI_MAX_SLOTS)
            return dlf_refuse(BAD, MSG_LIMIT,
                              "the lists have more than %d slots between them; pass fewer",
                              NVSCI_MAX_SLOTS);
        inputs->module = list->module;
        for (size_t slot = 0; slot < list->slot_count; slot++)
            inputs->slots[inputs->count++] = &list->slots[slot];
    }
    return 0;
}

int
nvsci_list_create(const char *call, const struct nvsci_schema *schema, void *module, void *list)
{
    DLF_SCOPE int status = nvsci_begin(call, list);
    struct dlf_object *found = dlf_require(module, schema->module_kind, BAD, &status);
    const struct nvsci_slot *empty = &(struct nvsci_slot){.schema = schema};

    if (!found)
        return status;
    return nvsci_give(list, nvsci_list_new(found, NVSCI_WRITABLE, &empty, 1));
}

int
nvsci_list_clone(const char *call, const struct nvsci_schema *schema, void *original, void *clone)
{
    DLF_SCOPE int status = nvsci_begin(call, clone);
    const struct nvsci_list *found = dlf_require(original, schema->list_kind, BAD, &status);

    if (found && schema->check_copy)
        status = schema->check_copy(found->slots);
    if (!found || status)
        return status;

    struct nvsci_list *copy = copy_list(found);

    if (copy && copy->state != NVSCI_RECONCILED) {
        copy->state = NVSCI_WRITABLE;
        memset(copy->slots[0].locked, 0, sizeof(copy->slots[0].locked));
    }
    return nvsci_give(clone, copy);
}

int
nvsci_list_append(const char *call, const struct nvsci_schema *schema, const void *lists,
                  size_t count, void *appended)
{
    DLF_SCOPE int status = nvsci_begin(call, lists && count && appended);
    struct nvsci_inputs inputs;

    if (status)
        return status;
    status = nvsci_gather(schema, lists, count, &inputs);
    for (size_t i = 0; i < inputs.count && schema->check_copy && !status; i++)
        status = schema->check_copy(inputs.slots[i]);
    if (status)
        return status;
    return nvsci_give(appended,
                      nvsci_list_new(inputs.module, NVSCI_APPENDED, inputs.slots, inputs.count));
}

static int
refuse_unknown_key(int key)
{
    return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                      "key %#x is not one that the fake has; use only general keys and those of "
                      "raw buffers, tensors and sync objects",
                      (unsigned)key);
}

static int
store_pair(struct nvsci_slot *slot, const struct nvsci_pair *pair, enum nvsci_direction directions)
{
    int index = nvsci_key_index(slot->schema, pair->key);

    if (index < 0)
        return refuse_unknown_key(pair->key);

    const struct nvsci_key *key = &slot->schema->keys[index];
    size_t length = pair->size / key->element_size;

    if (!(key->direction & directions))
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES, "%s is a result of reconciling; do not set it",
                          key->name);
    if (slot->locked[index])
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                          "%s is set already; set each key once, and none that cuDLA or CUDA sets",
                          key->name);
    if (!pair->value || !length || length > key->max_length || pair->size % key->element_size)
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                          "%s has %s value of %zu bytes; give it %s%zu of %zu bytes", key->name,
                          pair->value ? "a" : "a NULL", pair->size,
                          key->max_length > 1 ? "up to " : "", key->max_length, key->element_size);
    nvsci_store(slot, pair->key, pair->value, length);
    slot->locked[index] = true;
    return 0;
}

int
nvsci_store_pairs(struct nvsci_slot *slot, const struct nvsci_pair *pairs, size_t count,
                  enum nvsci_direction directions)
{
    int status = 0;

    assert(pairs);
    for (size_t i = 0; i < count && !status; i++)
        status = store_pair(slot, &pairs[i], directions);
    return status;
}

int
nvsci_list_set(const char *call, const struct nvsci_schema *schema, void *list, const void *pairs,
               size_t count)
{
    DLF_SCOPE int status = nvsci_begin(call, pairs && count);
    struct nvsci_list *found = dlf_require(list, schema->list_kind, BAD, &status);

    if (!found)
        return status;
    if (found->state == NVSCI_RECONCILED)
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                          "the list is reconciled; set keys before reconciling");
    if (found->state == NVSCI_APPENDED)
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                          "an appended list is read-only; set keys before appending");

    /* A refused call changes nothing, so the pairs go into a copy first. */
    struct nvsci_slot changed = found->slots[0];

    status = nvsci_store_pairs(&changed, pairs, count, NVSCI_IN);
    if (!status)
        status = schema->check_values(&changed);
    if (!status)
        found->slots[0] = changed;
    return status;
}

static int
read_pair(const struct nvsci_slot *slot, bool reconciled, struct nvsci_pair *pair)
{
    int index = nvsci_key_index(slot->schema, pair->key);

    if (index < 0)
        return refuse_unknown_key(pair->key);

    const struct nvsci_key *key = &slot->schema->keys[index];
    bool readable = key->direction & (reconciled ? NVSCI_OUT : NVSCI_IN);

    /* NvSciSync just calls such a key unset. */
    if (!readable && slot->schema->list_kind == DLF_BUF_LIST)
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                          "%s cannot be read from this list; read it %s reconciling", key->name,
                          reconciled ? "before" : "after");
    pair->value = nvsci_element(slot, pair->key, 0);
    pair->size = slot->sizes[index];
    return 0;
}

int
nvsci_list_get(const char *call, const struct nvsci_schema *schema, void *list, size_t slot,
               void *pairs, size_t count)
{
    DLF_SCOPE int status = nvsci_begin(call, pairs && count);
    const struct nvsci_list *found = dlf_require(list, schema->list_kind, BAD, &status);
    struct nvsci_pair *array = pairs;

    if (!found || !array)
        return status;
    if (slot >= found->slot_count)
        return dlf_refuse(BAD, MSG_BAD_ARGUMENT, "the list has no slot %zu; use one below %zu",
                          slot, found->slot_count);
    for (size_t i = 0; i < count && !status; i++)
        status = read_pair(&found->slots[slot], found->state == NVSCI_RECONCILED, &array[i]);
    return status;
}

size_t
nvsci_list_slot_count(const char *call, const struct nvsci_schema *schema, void *list)
{
    DLF_SCOPE int status = dlf_begin(call, DLF_CONTROL);
    const struct nvsci_list *found = dlf_require(list, schema->list_kind, BAD, &status);

    return found ? found->slot_count : 0;
}

int
nvsci_list_is_reconciled(const char *call, const struct nvsci_schema *schema, void *list,
                         bool *reconciled)
{
    DLF_SCOPE int status = nvsci_begin(call, reconciled);
    const struct nvsci_list *found = dlf_require(list, schema->list_kind, BAD, &status);

    if (found && reconciled)
        *reconciled = found->state == NVSCI_RECONCILED;
    return status;
}

/* Writes one line for each key that is set, and returns the end of the text. */
static char *
dump_slot(char *to, const char *limit, const struct nvsci_slot *slot, size_t number)
{
    for (size_t i = 0; i < slot->schema->key_count; i++) {
        const struct nvsci_key *key = &slot->schema->keys[i];
        const uint8_t *bytes = nvsci_element(slot, key->key, 0);

        if (!bytes)
            continue;
        dls_format(to, (size_t)(limit - to), "%zu %s ", number, key->name);
        to += strlen(to);
        for (size_t at = 0; at < slot->sizes[i]; at++, to += 2)
            dls_format(to, (size_t)(limit - to), "%02x", bytes[at]);
        *to++ = '\n';
    }
    return to;
}

int
nvsci_list_dump(const char *call, const struct nvsci_schema *schema, void *list, void **text,
                size_t *size)
{
    DLF_SCOPE int status = nvsci_begin(call, text && size);
    struct nvsci_list *found = dlf_require(list, schema->list_kind, BAD, &status);

    if (!found || !text || !size)
        return status;

    /* Each byte takes two digits, and the rest of a line fewer than 64 characters. */
    size_t room = found->slot_count * (2 * NVSCI_SLOT_BYTES + 64 * NVSCI_MAX_KEYS);

    if (!found->dump)
        found->dump = malloc(room);
    if (!found->dump)
        return dlf_no_memory(NvSciError_InsufficientMemory);

    char *end = found->dump;

    for (size_t i = 0; i < found->slot_count; i++)
        end = dump_slot(end, found->dump + room, &found->slots[i], i);
    *end++ = '\0';
    *text = found->dump;
    *size = (size_t)(end - found->dump);
    return NvSciError_Success;
}
