#include "list.h"

#define MAX_LISTS 64
#define BAD NvSciError_BadParameter

static int
index_of(const struct nvsci_schema *schema, int key)
{
    for (size_t i = 0; i < schema->key_count; i++)
        if (schema->keys[i].key == key)
            return (int)i;
    return -1;
}

const struct nvsci_value *
nvsci_value(const struct nvsci_list *list, int key)
{
    return &list->values[index_of(list->schema, key)];
}

static size_t
element_size(const struct nvsci_list *list, int key)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): storing a value spares `schema` */
    return list->schema->keys[index_of(list->schema, key)].size;
}

size_t
nvsci_length(const struct nvsci_list *list, int key)
{
    return nvsci_value(list, key)->size / element_size(list, key);
}

uint64_t
nvsci_number(const struct nvsci_list *list, int key, size_t index)
{
    size_t size = element_size(list, key);
    uint64_t number = 0;

    if (index < nvsci_length(list, key))
        memcpy(&number, nvsci_value(list, key)->bytes + index * size, size);
    return number;
}

void
nvsci_put(struct nvsci_list *list, int key, size_t index, uint64_t number)
{
    struct nvsci_value *value = &list->values[index_of(list->schema, key)];
    size_t size = element_size(list, key);

    memcpy(value->bytes + index * size, &number, size);
    if (value->size < (index + 1) * size)
        value->size = (index + 1) * size;
}

int
nvsci_begin(const char *call, bool arguments)
{
    int status = dlf_begin(call, DLF_NVSCI);

    return status || arguments ? status : nvsci_null_argument();
}

int
nvsci_check_version(uint32_t major, uint32_t minor, uint32_t our_minor, bool *compatible)
{
    if (!compatible)
        return nvsci_null_argument();
    *compatible = major == NvSciBufMajorVersion && minor <= our_minor;
    return NvSciError_Success;
}

int
nvsci_module_open(const struct nvsci_schema *schema, void *module)
{
    return module ? nvsci_give(module,
                               dlf_create(schema->module_kind, sizeof(struct dlf_object), NULL))
                  : nvsci_null_argument();
}

static void
destroy_list(void *list)
{
    dlf_unref(((struct nvsci_list *)list)->module);
}

static struct nvsci_list *
copy_of(const struct nvsci_list *original)
{
    struct nvsci_list *list = dlf_create(original->schema->list_kind, sizeof(*list), destroy_list);

    if (list) {
        struct dlf_object object = list->object;

        *list = *original;
        list->object = object;
        list->borrowed = false;
        dlf_ref(list->module);
    }
    return list;
}

struct nvsci_list *
nvsci_list_keep(const struct nvsci_list *list)
{
    struct nvsci_list *kept = copy_of(list);

    if (kept) {
        kept->borrowed = true;
        dlf_exempt(kept);
    }
    return kept;
}

int
nvsci_list_create(const struct nvsci_schema *schema, void *module, void *list)
{
    if (!list)
        return nvsci_null_argument();

    int status = 0;
    const struct nvsci_list empty = {
        .schema = schema, .module = dlf_require(module, schema->module_kind, BAD, &status)};

    return status ? status : nvsci_give(list, copy_of(&empty));
}

int
nvsci_list_clone(const struct nvsci_schema *schema, void *original, void *list)
{
    if (!list)
        return nvsci_null_argument();

    int status = 0;
    const struct nvsci_list *found = dlf_require(original, schema->list_kind, BAD, &status);

    return found ? nvsci_give(list, copy_of(found)) : status;
}

void
nvsci_free(const char *call, void *handle, enum dlf_kind kind)
{
    DLF_SCOPE int scope = dlf_begin(call, DLF_CONTROL);
    int status = 0;
    void *object = handle ? dlf_require(handle, kind, BAD, &status) : NULL;

    if (object && (kind == DLF_BUF_LIST || kind == DLF_SYNC_LIST) &&
        ((struct nvsci_list *)object)->borrowed)
        dlf_refuse(BAD, MSG_BAD_ARGUMENT, "this list belongs to an object; do not free it");
    else
        dlf_close(object);
}

static int
unknown_key(int key)
{
    return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                      "key %#x is not one that the fake has; use only the keys of raw buffers, "
                      "tensors and sync objects within one process",
                      (unsigned)key);
}

static int
set_one(struct nvsci_list *list, const struct nvsci_pair *pair)
{
    int index = index_of(list->schema, pair->key);

    if (index < 0)
        return unknown_key(pair->key);

    const struct nvsci_key *key = &list->schema->keys[index];
    struct nvsci_value *value = &list->values[index];

    if (!(key->direction & NVSCI_IN))
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES, "%s is a result of reconciling; do not set it",
                          key->name);
    if (value->size)
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                          "%s is set already; set each key once, and none that cuDLA or CUDA sets",
                          key->name);
    if (!pair->value || !pair->size || pair->size % key->size || pair->size / key->size > key->most)
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                          "%s has %s value of %zu bytes; give it %s%zu of %zu bytes", key->name,
                          pair->value ? "a" : "a NULL", pair->size, key->most > 1 ? "up to " : "",
                          key->most, key->size);
    value->size = pair->size;
    memcpy(value->bytes, pair->value, pair->size);
    return 0;
}

int
nvsci_list_set(const struct nvsci_schema *schema, void *list, const void *pairs, size_t count)
{
    if (!pairs || !count)
        return nvsci_null_argument();

    int status = 0;
    struct nvsci_list *found = dlf_require(list, schema->list_kind, BAD, &status);

    if (status)
        return status;
    if (found->reconciled)
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                          "the list is reconciled; set keys before reconciling");

    struct nvsci_list changed = *found;

    for (size_t i = 0; i < count && !status; i++)
        status = set_one(&changed, (const struct nvsci_pair *)pairs + i);
    if (!status)
        status = schema->validate(&changed);
    if (!status)
        *found = changed;
    return status;
}

int
nvsci_list_get(const struct nvsci_schema *schema, void *list, void *pairs, size_t count)
{
    if (!pairs || !count)
        return nvsci_null_argument();

    int status = 0;
    const struct nvsci_list *found = dlf_require(list, schema->list_kind, BAD, &status);

    for (struct nvsci_pair *pair = pairs; !status && count--; pair++) {
        int index = index_of(schema, pair->key);

        if (index < 0)
            return unknown_key(pair->key);
        /* NvSciSync just calls such a key unset. */
        if (schema->list_kind == DLF_BUF_LIST &&
            !(schema->keys[index].direction & (found->reconciled ? NVSCI_OUT : NVSCI_IN)))
            return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                              "%s cannot be read from this list; read it %s reconciling",
                              schema->keys[index].name, found->reconciled ? "before" : "after");
        pair->size = found->values[index].size;
        pair->value = pair->size ? found->values[index].bytes : NULL;
    }
    return status;
}

int
nvsci_list_is_reconciled(const struct nvsci_schema *schema, void *list, bool *reconciled)
{
    if (!reconciled)
        return nvsci_null_argument();

    int status = 0;
    const struct nvsci_list *found = dlf_require(list, schema->list_kind, BAD, &status);

    if (!status)
        *reconciled = found->reconciled;
    return status;
}

struct nvsci_list *
nvsci_require_reconciled(void *handle, enum dlf_kind kind, int *status)
{
    struct nvsci_list *list = dlf_require(handle, kind, BAD, status);

    if (!list || list->reconciled)
        return list;
    *status =
        dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                   "the list is not reconciled; allocate from the list that reconciling gives");
    return NULL;
}

static void
unite(struct nvsci_value *into, const struct nvsci_value *value, size_t size)
{
    for (size_t at = 0; at < value->size; at += size) {
        size_t known = 0;

        while (known < into->size && memcmp(into->bytes + known, value->bytes + at, size) != 0)
            known += size;
        if (known == into->size && known < NVSCI_MAX_VALUE) {
            memcpy(into->bytes + known, value->bytes + at, size);
            into->size += size;
        }
    }
}

static int
merge_key(struct nvsci_list *merged, const struct nvsci_list *list, size_t index)
{
    const struct nvsci_key *key = &list->schema->keys[index];
    const struct nvsci_value *value = &list->values[index];
    struct nvsci_value *into = &merged->values[index];

    for (size_t i = 0; key->merge == NVSCI_LARGEST && i < nvsci_length(list, key->key); i++)
        if (nvsci_number(list, key->key, i) >= nvsci_number(merged, key->key, i))
            nvsci_put(merged, key->key, i, nvsci_number(list, key->key, i));
    if (key->merge == NVSCI_UNION)
        unite(into, value, key->size);
    if (key->merge != NVSCI_AGREE || !value->size)
        return 0;
    if (into->size &&
        memcmp(into->bytes, value->bytes, into->size < value->size ? into->size : value->size) != 0)
        return dlf_refuse(NvSciError_ReconciliationFailed, MSG_BAD_ATTRIBUTES,
                          "the lists disagree on %s; give it one value", key->name);
    if (value->size > into->size)
        *into = *value;
    return 0;
}

static int
gather(const struct nvsci_schema *schema, const void *handles, size_t count,
       struct nvsci_list **lists)
{
    int status = 0;

    if (count > MAX_LISTS)
        return dlf_refuse(BAD, MSG_LIMIT, "there are %zu lists; reconcile at most %d", count,
                          MAX_LISTS);
    for (size_t i = 0; i < count; i++) {
        void *handle;

        memcpy(&handle, (const char *)handles + i * sizeof(handle), sizeof(handle));
        if (!(lists[i] = dlf_require(handle, schema->list_kind, BAD, &status)))
            return status;

        const char *fault = lists[i]->reconciled ? "is reconciled already"
                            : lists[i]->module != lists[0]->module
                                ? "is from another module than the first"
                                : NULL;

        for (size_t before = 0; before < i; before++)
            fault = lists[before] == lists[i] ? "is given twice" : fault;
        if (fault)
            return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                              "list %zu %s; pass distinct, unreconciled lists of one module", i,
                              fault);
    }
    return 0;
}

int
nvsci_list_reconcile(const struct nvsci_schema *schema, const void *lists, size_t count,
                     void *merged, void *conflict)
{
    struct nvsci_list *found[MAX_LISTS] = {0};

    /* Programs free this whatever the outcome, having never set it. */
    if (conflict)
        memset(conflict, 0, sizeof(void *));
    if (!lists || !count || !merged || !conflict)
        return nvsci_null_argument();

    int status = gather(schema, lists, count, found);

    if (status || !found[0])
        return status;

    struct nvsci_list result = {.schema = schema, .module = found[0]->module};

    for (size_t i = 0; i < count * schema->key_count && !status; i++)
        status = merge_key(&result, found[i / schema->key_count], i % schema->key_count);
    if (!status)
        status = schema->reconcile(&result, found, count);
    if (status == NvSciError_ReconciliationFailed)
        nvsci_give(conflict, copy_of(&result));
    result.reconciled = true;
    return status ? status : nvsci_give(merged, copy_of(&result));
}
