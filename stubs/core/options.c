#include "options.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "fault_names.h"
#include "formats/scales.h"

#define SECOND UINT64_C(1000000000)

static const struct dlf_profile profiles[] = {
    {"agx-orin", 2, false, false},      {"orin-nx", 1, false, false},
    {"orin-nano", 0, false, false},     {"rtx-spark", 1, true, false},
    {"drive-os-6.0.6", 2, false, true},
};

struct parse {
    struct dlf_options options; /* with only the new settings */
    struct dlf_setting **end;
    const char *key;
    char *reason;
};

struct dlf_options
dlf_default_options(void)
{
    return (struct dlf_options){.profile = profiles, .patience = 10 * SECOND};
}

void
dlf_free_settings(struct dlf_setting *settings)
{
    for (struct dlf_setting *next; settings; settings = next) {
        next = settings->next;
        free(settings);
    }
}

bool
dlf_copy_options(struct dlf_options *copy, const struct dlf_options *options)
{
    struct dlf_setting **end = &copy->settings;

    *copy = *options;
    for (const struct dlf_setting *at = options->settings; at; at = at->next, end = &(*end)->next) {
        size_t size = sizeof(*at) + strlen(at->value) + 1;

        if (!(*end = malloc(size))) {
            dlf_free_settings(copy->settings);
            return false;
        }
        memcpy(*end, at, size);
    }
    return true;
}

static bool
bad_value(const struct parse *parse, const char *value, const char *valid)
{
    return dls_because(parse->reason, "%s cannot be \"%.200s\"; use %s", parse->key, value, valid);
}

static void
list_words(char list[DLS_REASON_MAX], const char *const *words, size_t count)
{
    list[0] = '\0';
    for (size_t i = 0; i < count; i++)
        dls_append(list, DLS_REASON_MAX, "%s%s",
                   i == 0          ? ""
                   : i + 1 < count ? ", "
                                   : " or ",
                   words[i]);
}

/* The index of `value`, or -1 with the reason. */
static int
choose(const struct parse *parse, const char *value, const char *const *words, size_t count)
{
    int found = dls_find_word(value, words, count);
    char list[DLS_REASON_MAX];

    if (found < 0) {
        list_words(list, words, count);
        bad_value(parse, value, list);
    }
    return found;
}

static bool
parse_switch(const struct parse *parse, const char *value, const char *off, const char *on,
             bool *result)
{
    int found = choose(parse, value, (const char *[]){off, on}, 2);

    *result = found == 1;
    return found >= 0;
}

static bool
parse_profile(struct parse *parse, const char *value)
{
    const char *names[DLS_COUNT(profiles)];

    for (size_t i = 0; i < DLS_COUNT(profiles); i++)
        names[i] = profiles[i].name;

    int found = choose(parse, value, names, DLS_COUNT(names));

    parse->options.profile = &profiles[found < 0 ? 0 : found];
    return found >= 0;
}

/* A bare number is refused, since seconds and milliseconds would both be good guesses. */
static bool
parse_duration(const struct parse *parse, const char *value, uint64_t *nanoseconds)
{
    static const char *const units[] = {"s", "ms", "us"};
    static const double sizes[] = {1e9, 1e6, 1e3};
    double number = 0;
    const char *rest = dls_parse_decimal(value, &number);
    int unit = rest ? dls_find_word(rest, units, DLS_COUNT(units)) : -1;

    *nanoseconds = 0;
    if (strcmp(value, "off") == 0 || strcmp(value, "0") == 0)
        return true;
    if (unit < 0 || number * sizes[unit] > 86400e9)
        return bad_value(parse, value,
                         "a time of up to a day with its unit, such as 250us, 5ms or 1.5s, or off");
    *nanoseconds = (uint64_t)(number * sizes[unit] + 0.5);
    return true;
}

static struct dlf_setting *
add_setting(struct parse *parse, enum dlf_key key, const char *value, size_t length)
{
    struct dlf_setting *setting = length ? calloc(1, sizeof(*setting) + length + 1) : NULL;

    if (!setting) {
        dls_because(parse->reason,
                    length ? "there is no memory for %s" : "%s has no value; give one", parse->key);
        return NULL;
    }
    setting->key = key;
    memcpy(setting->value, value, length);
    *parse->end = setting;
    parse->end = &setting->next;
    return setting;
}

static bool
parse_fault(struct parse *parse, const char *value)
{
    const char *at = strchr(value, '@');
    uint64_t nth = 0;
    const char *colon = at ? dls_parse_whole(at + 1, UINT64_MAX, &nth) : NULL;

    if (!colon || *colon != ':' || nth == 0 || at == value)
        return bad_value(parse, value,
                         "WHAT@N:STATUS with N from 1, such as task@3:DlaErrEngineTimeout");

    struct dlf_setting *fault = add_setting(parse, DLF_KEY_FAIL, value, (size_t)(at - value));

    if (!fault)
        return false;
    fault->countdown = nth;
    fault->value[dlf_unversioned_length(fault->value)] = '\0';
    if (!dlf_can_fail(fault->value))
        return bad_value(parse, value,
                         "task, or a cuDLA, NvSci or CUDA function that the fakes have and that "
                         "returns a status");
    if (!dlf_parse_status(fault->value, colon + 1, &fault->status))
        return bad_value(
            parse, value,
            "a status other than 0: a number, or a name from that function's own library");
    return true;
}

static bool
parse_scale(struct parse *parse, const char *value)
{
    float scale;

    if (!dlf_split_scale(value, &scale))
        return bad_value(parse, value,
                         "TENSOR:NUMBER with a number above 0, such as images:0.00787");
    return add_setting(parse, DLF_KEY_SCALE, value, strlen(value));
}

static bool
parse_one(struct parse *parse, const char *key, const char *value)
{
    enum {
        OUTPUTS = DLF_KEY_SUMMARY + 1,
        CUDA,
        PROFILE,
        COMPLETE,
        KERNELS,
        LATENCY,
        PATIENCE,
        HOLD,
        INPUTS,
        THREADS
    };
    static const char *const keys[] = {
        "fail",        "onnx",    "files",    "for",  "scales",  "scale",
        "onnxruntime", "summary", "outputs",  "cuda", "profile", "complete",
        "kernels",     "latency", "patience", "hold", "inputs",  "threads",
    };
    struct dlf_options *options = &parse->options;
    int which = dls_find_word(key, keys, DLS_COUNT(keys)), found;
    char list[DLS_REASON_MAX];
    const char *rest;
    uint64_t number = 0;

    parse->key = key;
    switch (which) {
    case -1:
        list_words(list, keys, DLS_COUNT(keys));
        return dls_because(parse->reason, "there is no option \"%.200s\"; use %s", key, list);
    case DLF_KEY_FAIL:
        return parse_fault(parse, value);
    case DLF_KEY_SCALE:
        return parse_scale(parse, value);
    case OUTPUTS:
        return parse_switch(parse, value, "zeros", "echo", &options->echo);
    case CUDA:
        return parse_switch(parse, value, "fake", "real", &options->real_cuda);
    case COMPLETE:
        return parse_switch(parse, value, "eager", "lazy", &options->lazy);
    case KERNELS:
        found = choose(parse, value, (const char *[]){"run", "fail", "skip"}, 3);
        options->kernels = (enum dlf_kernels)found;
        return found >= 0;
    case PROFILE:
        return parse_profile(parse, value);
    case LATENCY:
        return parse_duration(parse, value, &options->latency);
    case PATIENCE:
        return parse_duration(parse, value, &options->patience);
    case HOLD:
        found = choose(parse, value, (const char *[]){"0", "1", "all"}, 3);
        options->hold |= (unsigned)(found + 1);
        return found >= 0;
    case INPUTS:
        found = choose(parse, value, (const char *[]){"keep", "drop"}, 2);
        options->inputs = found ? DLF_INPUTS_DROP : DLF_INPUTS_KEEP;
        return found >= 0;
    case THREADS:
        rest = dls_parse_whole(value, 1024, &number);
        options->threads = (unsigned)number;
        return (rest && !*rest) || bad_value(parse, value, "a number from 0 to 1024");
    default:
        return add_setting(parse, (enum dlf_key)which, value, strlen(value));
    }
}

/* Ends the value at `*at` in place, and moves on to the next option. NULL if it is badly quoted. */
static char *
cut_value(char **at)
{
    char *start = *at + strspn(*at, " \t"), *from = start, *to = start;
    char quote = *start;

    if (quote != '"' && quote != '\'') {
        from += strcspn(from, ",");
        *at = from + (*from != '\0');
        *from = '\0';
        return dls_trim(start);
    }
    /* A doubled quote stands for itself. Backslashes are left alone, for Windows' sake. */
    for (from++; *from != quote || *++from == quote; *to++ = *from++)
        if (!*from)
            return NULL;
    from += strspn(from, " \t\r\n");
    if (*from && *from != ',')
        return NULL;
    *at = from + (*from != '\0');
    *to = '\0';
    return start;
}

static bool
parse_list(struct parse *parse, char *at)
{
    while (*(at += strspn(at, ", \t\r\n"))) {
        char *key = at;

        at += strcspn(at, "=,");
        if (*at != '=')
            return dls_because(
                parse->reason,
                "\"%.*s\" has no value; write key=value, and quote a value that holds a comma",
                at - key < 200 ? (int)(at - key) : 200, key);
        *at++ = '\0';

        const char *value = cut_value(&at);

        if (!value)
            return dls_because(parse->reason,
                               "the quotes around the value of %.200s do not match; close them, "
                               "and double any inside",
                               key);
        if (!parse_one(parse, dls_trim(key), value))
            return false;
    }
    return true;
}

static bool
has_cuda_fault(const struct dlf_setting *setting)
{
    for (; setting; setting = setting->next)
        if (setting->key == DLF_KEY_FAIL && dlf_is_cuda_function(setting->value))
            return true;
    return false;
}

static bool
is_consistent(const struct parse *parse, const struct dlf_setting *earlier)
{
    const struct dlf_options *options = &parse->options;

    if (options->real_cuda && options->lazy)
        return dls_because(
            parse->reason,
            "complete=lazy cannot see a real CUDA driver's waits; drop it, or cuda=real");
    if (options->real_cuda && (has_cuda_fault(earlier) || has_cuda_fault(options->settings)))
        return dls_because(parse->reason,
                           "fail= cannot make a real CUDA driver fail; drop it, or cuda=real");
    return true;
}

bool
dlf_parse_options(struct dlf_options *options, const char *text, const char *value,
                  char reason[DLS_REASON_MAX])
{
    struct parse parse = {.options = *options, .reason = reason};
    struct dlf_setting **end = &options->settings;

    if (strlen(text) + (value ? strlen(value) : 0) > DLF_OPTIONS_MAX)
        return dls_because(reason, "the options are over the limit of %d bytes; shorten them",
                           DLF_OPTIONS_MAX);

    char *copy = dls_copy_text(text);

    if (!copy)
        return dls_because(reason, "there is no memory for the options");
    parse.options.settings = NULL;
    parse.options.hold = 0;
    parse.end = &parse.options.settings;

    bool sound = (value ? parse_one(&parse, copy, value) : parse_list(&parse, copy)) &&
                 is_consistent(&parse, options->settings);

    free(copy);
    if (!sound) {
        dlf_free_settings(parse.options.settings);
        return false;
    }
    while (*end)
        end = &(*end)->next;
    *end = parse.options.settings;
    parse.options.settings = options->settings;
    *options = parse.options;
    return true;
}
