/* The table of options, and what reads each value. */
#include "options.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "fault_names.h"
#include "formats/scales.h"

#define SECOND UINT64_C(1000000000)

/* X(name, engines, hybrid_only, old_semaphores) */
#define PROFILES(X)                                                                                \
    X("agx-orin", 2, false, false, 87, 16, 1300, 32)                                               \
    X("orin-nx", 1, false, false, 87, 8, 765, 8)                                                   \
    X("orin-nano", 0, false, false, 87, 8, 625, 8)                                                 \
    X("rtx-spark", 1, true, false, 121, 48, 2400, 128)                                             \
    X("drive-os-6.0.6", 2, false, true, 87, 16, 1275, 32)

#define X(name, ...) {name, __VA_ARGS__},
static const struct dlf_profile profiles[] = {PROFILES(X)};
#undef X

#define X(name, ...) name,
static const char *const profile_names[] = {PROFILES(X) NULL};
#undef X

struct dlf_parse {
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
bad_value(const struct dlf_parse *parse, const char *value, const char *valid)
{
    return dls_because(parse->reason, "%s cannot be \"%.200s\"; use %s", parse->key, value, valid);
}

static void
add_to_list(char list[DLS_REASON_MAX], const char *word, bool is_last)
{
    if (list[0])
        dls_append(list, DLS_REASON_MAX, "%s", is_last ? " or " : ", ");
    dls_append(list, DLS_REASON_MAX, "%s", word);
}

static bool
parse_choice(struct dlf_parse *parse, const struct dlf_option *option, const char *value)
{
    char list[DLS_REASON_MAX] = "";

    for (int i = 0; option->choices[i]; i++) {
        if (dls_same_keyword(value, option->choices[i])) {
            option->choose(&parse->options, i);
            return true;
        }
        add_to_list(list, option->choices[i], !option->choices[i + 1]);
    }
    return bad_value(parse, value, list);
}

/* A bare number is refused, since seconds and milliseconds would both be good guesses. */
static bool
parse_duration(const struct dlf_parse *parse, const char *value, uint64_t *nanoseconds)
{
    static const char *const units[] = {"s", "ms", "us"};
    static const double sizes[] = {1e9, 1e6, 1e3};
    double number = 0;
    const char *rest = dls_parse_decimal(value, &number);
    int unit = rest ? dls_find_keyword(rest, units, DLS_COUNT(units)) : -1;

    *nanoseconds = 0;
    if (dls_same_keyword(value, "off") || strcmp(value, "0") == 0)
        return true;
    if (unit < 0 || number * sizes[unit] > 86400e9)
        return bad_value(parse, value,
                         "a time of up to a day with its unit, such as 250us, 5ms or 1.5s, or off");
    *nanoseconds = (uint64_t)(number * sizes[unit] + 0.5);
    return true;
}

static struct dlf_setting *
add_setting(struct dlf_parse *parse, enum dlf_key key, const char *value, size_t length)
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
parse_fault(struct dlf_parse *parse, const char *value)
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
    if (dls_same_keyword(fault->value, "task"))
        memcpy(fault->value, "task", strlen("task"));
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
parse_scale(struct dlf_parse *parse, const char *value)
{
    float scale;

    if (!dlf_split_scale(value, &scale))
        return bad_value(parse, value,
                         "TENSOR:NUMBER with a number above 0, such as images:0.00787");
    return add_setting(parse, DLF_KEY_SCALE, value, strlen(value));
}

static void
choose_outputs(struct dlf_options *options, int choice)
{
    options->echo = choice == 1;
}

static void
choose_match(struct dlf_options *options, int choice)
{
    options->match = (enum dlf_match)choice;
}

static void
choose_profile(struct dlf_options *options, int choice)
{
    options->profile = &profiles[choice];
}

static void
choose_cuda(struct dlf_options *options, int choice)
{
    options->real_cuda = choice == 1;
}

static void
choose_kernels(struct dlf_options *options, int choice)
{
    options->kernels = (enum dlf_kernels)choice;
}

static void
choose_kernel_checks(struct dlf_options *options, int choice)
{
    options->kernel_checks = (enum dlf_kernel_checks)choice;
}

static void
choose_errors(struct dlf_options *options, int choice)
{
    options->last_error_only = choice == 1;
}

static void
choose_races(struct dlf_options *options, int choice)
{
    options->races = (enum dlf_races)choice;
}

static void
choose_delays(struct dlf_options *options, int choice)
{
    options->delays = choice == 1;
}

static void
choose_complete(struct dlf_options *options, int choice)
{
    options->lazy = choice == 1;
}

static void
choose_hold(struct dlf_options *options, int choice)
{
    static const unsigned engines[] = {1, 2, 1 | 2};

    options->hold |= engines[choice];
}

static void
choose_inputs(struct dlf_options *options, int choice)
{
    options->inputs = choice == 0 ? DLF_INPUTS_KEEP : DLF_INPUTS_DROP;
}

static bool
parse_latency(struct dlf_parse *parse, const char *value)
{
    return parse_duration(parse, value, &parse->options.latency);
}

static bool
parse_patience(struct dlf_parse *parse, const char *value)
{
    return parse_duration(parse, value, &parse->options.patience);
}

static bool
parse_threads(struct dlf_parse *parse, const char *value)
{
    uint64_t number = 0;
    const char *rest = dls_parse_whole(value, 1024, &number);

    parse->options.threads = (unsigned)number;
    return (rest && !*rest) || bad_value(parse, value, "a number from 0 to 1024");
}

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

const struct dlf_option dlf_option_table[] = {
    {.key = "outputs",
     .heading = "Outputs",
     .value = "KIND",
     .choices = CHOICES("zeros", "echo"),
     .usual = "zeros",
     .meaning = "Outputs without a model; an echo repeats the bytes of input 0",
     .choose = choose_outputs},
    {.key = "onnx",
     .value = "FILE",
     .meaning = "Compute outputs with this model",
     .repeats = true,
     .setting = DLF_KEY_ONNX},
    {.key = "files",
     .value = "DIR",
     .meaning = "Read outputs from DIR/frame<N>-output<I>.bin",
     .repeats = true,
     .setting = DLF_KEY_FILES},
    {.key = "replay",
     .value = "FILE",
     .meaning = "Take outputs from this recording",
     .repeats = true,
     .setting = DLF_KEY_REPLAY},
    {.key = "match",
     .value = "HOW",
     .choices = CHOICES("order", "inputs", "none"),
     .usual = "order",
     .meaning = "How a task finds its record",
     .choose = choose_match},
    {.key = "for",
     .value = "LOADABLE",
     .meaning = "Tie the model or files before it to one loadable",
     .repeats = true,
     .setting = DLF_KEY_FOR},
    {.key = "scales",
     .value = "FILE",
     .meaning = "INT8 scales, from a calibration cache or a model with Q/DQ nodes",
     .repeats = true,
     .setting = DLF_KEY_SCALES},
    {.key = "scale",
     .value = "TENSOR:NUMBER",
     .meaning = "One INT8 scale",
     .repeats = true,
     .parse = parse_scale},
    {.key = "onnxruntime",
     .value = "FILE",
     .meaning = "The ONNX Runtime library to use",
     .setting = DLF_KEY_ONNXRUNTIME},
    {.key = "threads",
     .value = "N",
     .usual = "0",
     .meaning = "Threads for ONNX Runtime; with 0 it chooses",
     .parse = parse_threads},
    {.key = "profile",
     .heading = "The board",
     .value = "NAME",
     .choices = profile_names,
     .usual = "agx-orin",
     .meaning = "The board",
     .choose = choose_profile},
    {.key = "cuda",
     .value = "WHICH",
     .choices = CHOICES("fake", "real"),
     .usual = "fake",
     .meaning = "The CUDA driver of hybrid mode",
     .choose = choose_cuda},
    {.key = "kernels",
     .value = "WHAT",
     .choices = CHOICES("run", "fail", "skip", "lenient"),
     .usual = "run",
     .meaning = "What the fake CUDA does with a kernel",
     .choose = choose_kernels},
    {.key = "kernel-checks",
     .value = "WHICH",
     .choices = CHOICES("sampled", "all", "off"),
     .usual = "sampled",
     .meaning = "Which launches get the checks inside a kernel",
     .choose = choose_kernel_checks},
    {.key = "errors",
     .value = "WHICH",
     .choices = CHOICES("sticky", "last"),
     .usual = "sticky",
     .meaning = "Whether cudlaGetLastError keeps a handle's first error",
     .choose = choose_errors},
    {.key = "races",
     .heading = "Timing and faults",
     .value = "WHICH",
     .choices = CHOICES("on", "streams", "off"),
     .usual = "on",
     .meaning = "Where races are looked for; streams leaves out the CPU",
     .choose = choose_races},
    {.key = "delays",
     .value = "WHETHER",
     .choices = CHOICES("off", "on"),
     .usual = "off",
     .meaning = "Delay threads, to show those that rely on timing",
     .is_switch = true,
     .choose = choose_delays},
    {.key = "complete",
     .value = "WHEN",
     .choices = CHOICES("eager", "lazy"),
     .usual = "eager",
     .meaning = "When tasks end; a lazy one ends only once the program waits for it",
     .choose = choose_complete},
    {.key = "latency",
     .value = "TIME",
     .usual = "off",
     .meaning = "The least that a task takes",
     .parse = parse_latency},
    {.key = "hold",
     .value = "ENGINE",
     .choices = CHOICES("0", "1", "all"),
     .meaning = "Tasks on this engine start, but do not end until released",
     .repeats = true,
     .choose = choose_hold},
    {.key = "patience",
     .value = "TIME",
     .usual = "10s",
     .meaning = "How long a wait may be stuck before it is a deadlock",
     .parse = parse_patience},
    {.key = "fail",
     .value = "WHAT@N:STATUS",
     .meaning = "Fail the Nth call of a function, or the Nth task",
     .repeats = true,
     .parse = parse_fault},
    {.key = "inputs",
     .heading = "Records",
     .value = "WHAT",
     .choices = CHOICES("keep", "drop"),
     .meaning = "The last task's inputs, which are kept unless CUDA is real",
     .choose = choose_inputs},
    {.key = "summary",
     .value = "FILE",
     .meaning = "Write a JSON summary at the end",
     .setting = DLF_KEY_SUMMARY},
    {0},
};

static bool
parse_value(struct dlf_parse *parse, const struct dlf_option *option, const char *value)
{
    parse->key = option->key;
    if (option->choose)
        return parse_choice(parse, option, value);
    if (option->parse)
        return option->parse(parse, value);
    return add_setting(parse, option->setting, value, strlen(value));
}

static bool
parse_one(struct dlf_parse *parse, const char *key, const char *value)
{
    char list[DLS_REASON_MAX] = "";

    for (const struct dlf_option *option = dlf_option_table; option->key; option++) {
        if (dls_same_keyword(key, option->key))
            return parse_value(parse, option, value);
        add_to_list(list, option->key, !option[1].key);
    }
    return dls_because(parse->reason, "there is no option \"%.200s\"; use %s", key, list);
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
parse_list(struct dlf_parse *parse, char *at)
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
is_consistent(const struct dlf_parse *parse, const struct dlf_setting *earlier)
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
    struct dlf_parse parse = {.options = *options, .reason = reason};
    struct dlf_setting **end = &options->settings;

    if (strlen(text) + (value ? strlen(value) : 0) > DLS_OPTIONS_MAX)
        return dls_because(reason, "the options are over the limit of %d bytes; shorten them",
                           DLS_OPTIONS_MAX);

    char *copy = dls_copy_text(text);

    if (!copy)
        return dls_because(reason, "there is no memory for the options");
    parse.options.settings = NULL;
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
