/*
 * Layerwise statistics. The layers' names are the loadable's; the figures are made up, and say so.
 * The buffer stands on its own, since programs translate a copy: a header, then the names.
 */
#include "dla.h"

#define MAGIC "dlashim\1"
#define CYCLES 1000
#define LAYER_NAME_MAX 1024

struct header {
    char magic[8];
    uint64_t names_size;
};

static const char *
names_of(const struct module *module, size_t *size)
{
    static const char whole[] = "network";

    *size = module->loadable.layer_names ? module->loadable.layer_names_size : sizeof(whole);
    return module->loadable.layer_names ? module->loadable.layer_names : whole;
}

void
dla_describe_statistics(struct module *module)
{
    size_t names_size;

    names_of(module, &names_size);

    uint64_t needed = (sizeof(struct header) + names_size + 63) / 64 * 64;
    uint64_t size =
        module->loadable.statistics_size > needed ? module->loadable.statistics_size : needed;

    module->statistics = (cudlaModuleTensorDescriptor){
        .name = "statistics",
        .size = size,
        .n = 1,
        .c = 1,
        .h = 1,
        .w = size,
        .dataFormat = CUDLA_DATA_FORMAT_NCHW,
        .dataType = CUDLA_DATA_TYPE_UINT8,
        .dataCategory = CUDLA_DATA_CATEGORY_PLANAR,
        .stride = {1, (uint32_t)size, (uint32_t)size, (uint32_t)size},
    };
}

void
dla_write_statistics(const struct module *module, uint8_t *bytes)
{
    size_t size;
    const char *names = names_of(module, &size);
    struct header header = {.names_size = size};

    memcpy(header.magic, MAGIC, sizeof(header.magic));
    memset(bytes, 0, module->statistics.size);
    memcpy(bytes, &header, sizeof(header));
    memcpy(bytes + sizeof(header), names, size);
}

/* Adds to the text unless `to` is NULL, and returns its new length. */
static size_t
add(char *to, size_t length, const char *text, size_t size)
{
    if (to)
        memcpy(to + length, text, size);
    return length + size;
}

/* Quoted, and with an apostrophe before anything that a spreadsheet would take for a formula. */
static size_t
add_name(char *to, size_t length, const char *name)
{
    char text[DLS_ESCAPED(LAYER_NAME_MAX)];

    dls_escape(text, sizeof(text), name, DLS_FOR_TERMINAL);

    char first = text[strspn(text, " ")];

    length = add(to, length, "\"'", first && strchr("=+-@", first) ? 2 : 1);
    for (const char *at = text; *at; at++)
        length = *at == '"' ? add(to, length, "\"\"", 2) : add(to, length, at, 1);
    return add(to, length, "\"", 1);
}

/* Adds a comma, and the time in milliseconds at which so many layers have run. */
static size_t
add_time(char *to, size_t length, uint64_t layers, uint32_t megahertz)
{
    uint64_t nanoseconds = layers * CYCLES * 1000 / megahertz;
    char text[32];

    dls_format(text, sizeof(text), ",%" PRIu64 ".%06" PRIu64, nanoseconds / 1000000,
               nanoseconds % 1000000);
    return add(to, length, text, strlen(text));
}

/*
 * The first three columns are NVIDIA's, so that scripts written for a board read them. Returns the
 * length with its terminator: programs print a buffer of just that size as a string.
 */
static size_t
write_csv(char *to, const char *names, size_t size, uint32_t megahertz)
{
    static const char title[] = "layer_name,start_ms,end_ms,origin\n";
    static const char origin[] = ",synthetic\n";
    size_t length = add(to, 0, title, strlen(title));
    uint64_t layer = 0;

    for (const char *name = names; name < names + size; name += strlen(name) + 1, layer++) {
        length = add_name(to, length, name);
        length = add_time(to, length, layer, megahertz);
        length = add_time(to, length, layer + 1, megahertz);
        length = add(to, length, origin, strlen(origin));
    }
    return add(to, length, "", 1);
}

/* `named` is NULL to take the handle's one module. */
static cudlaStatus
translate(const char *call, cudlaDevHandle handle, const cudlaModule *named,
          const unsigned char *input, uint32_t megahertz, uint32_t index,
          cudlaTranslateAttributeType type, cudlaTranslateCsvAttribute *csv)
{
    DLF_SCOPE int status = dlf_begin(call, DLF_CUDLA);
    const struct device *device = dlf_require(handle, DLF_DEVICE, cudlaErrorInvalidParam, &status);
    struct header header;
    size_t size;

    if (!device)
        return status;
    if (!input || !csv || (type == CUDLA_GET_CSV_STATS && !csv->csvStreamStats))
        return dla_null_argument();
    if (!megahertz || index != 0 || (unsigned)type > CUDLA_GET_CSV_STATS)
        return dlf_refuse(
            cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
            "the clock is %" PRIu32 " MHz, the index %" PRIu32
            " and the type %d; give a clock above 0, index 0 and a cudlaTranslateAttributeType",
            megahertz, index, (int)type);
    if (!device->module || (named && *named != device->module->object.handle))
        return dlf_refuse(cudlaErrorInvalidParam, MSG_DEAD_HANDLE,
                          "the module is not loaded on this handle; translate before unloading");
    names_of(device->module, &size);
    memcpy(&header, input, sizeof(header));
    if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0 || header.names_size != size ||
        input[sizeof(header) + size - 1])
        return dlf_refuse(cudlaErrorUmd, MSG_BAD_ARGUMENT,
                          "the buffer holds no statistics of this module; add it to a task's "
                          "outputs, wait, and pass a copy");
    if (type == CUDLA_GET_CSV_LENGTH)
        csv->csvStreamLength =
            write_csv(NULL, (const char *)input + sizeof(header), size, megahertz);
    else
        write_csv(csv->csvStreamStats, (const char *)input + sizeof(header), size, megahertz);
    return cudlaSuccess;
}

static cudlaStatus
translate_one(cudlaDevHandle device, unsigned char *input, uint32_t megahertz, uint32_t index,
              cudlaTranslateAttributeType type, cudlaTranslateCsvAttribute *csv)
{
    return translate("etiTranslateStats", device, NULL, input, megahertz, index, type, csv);
}

static cudlaStatus
translate_named(cudlaDevHandle device, cudlaModule module, unsigned char *input, uint32_t megahertz,
                uint32_t index, cudlaTranslateAttributeType type, cudlaTranslateCsvAttribute *csv)
{
    return translate("etiTranslateStatsForMultiModule", device, &module, input, megahertz, index,
                     type, csv);
}

const cudlaExternalEtbl dla_export_table = {translate_one, translate_named};

int
dla_GetExternalExportTable(const cudlaExternalEtbl **table, uint32_t flags)
{
    if (!table || flags)
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "the table's address is NULL, or the flags are not 0; correct it");
    *table = &dla_export_table;
    return cudlaSuccess;
}
