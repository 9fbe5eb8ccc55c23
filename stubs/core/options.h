/* The options of DLASHIM_FAKE, and their parser, which touches no state. */
#pragma once

#include "base/text.h"

struct dlf_profile {
    const char *name;
    unsigned engines;
    bool hybrid_only;
    bool old_semaphores; /* CUDA offers only a plain semaphore, which cuDLA cannot import */
    int capability;      /* of its GPU: 87 for 8.7 */
    int multiprocessors;
    int megahertz;
    unsigned gibibytes;
};

/* The options that may repeat or hold text, in the order given. */
struct dlf_setting {
    struct dlf_setting *next;
    enum dlf_key {
        DLF_KEY_FAIL,
        DLF_KEY_ONNX,
        DLF_KEY_FILES,
        DLF_KEY_REPLAY,
        DLF_KEY_FOR,
        DLF_KEY_SCALES,
        DLF_KEY_SCALE,
        DLF_KEY_ONNXRUNTIME,
        DLF_KEY_SUMMARY,
    } key;
    uint64_t countdown; /* of a fault: 1 for the next call, 0 once it is spent */
    int status;
    char value[]; /* of a fault: what fails */
};

struct dlf_options {
    const struct dlf_profile *profile;
    bool echo, real_cuda, lazy, delays;
    bool last_error_only; /* cudlaGetLastError gives only the latest task's status */
    enum dlf_kernels {
        DLF_KERNELS_RUN,
        DLF_KERNELS_FAIL,
        DLF_KERNELS_SKIP,
        DLF_KERNELS_LENIENT /* they run, and go on after reading outside every allocation */
    } kernels;
    enum dlf_kernel_checks {
        DLF_KERNEL_CHECKS_SAMPLED,
        DLF_KERNEL_CHECKS_ALL,
        DLF_KERNEL_CHECKS_OFF
    } kernel_checks;
    enum dlf_match {
        DLF_MATCH_ORDER,
        DLF_MATCH_INPUTS,
        DLF_MATCH_NONE
    } match;
    enum dlf_races {
        DLF_RACES_ON,
        DLF_RACES_STREAMS, /* the CPU's own accesses are not watched */
        DLF_RACES_OFF
    } races;
    enum {
        DLF_INPUTS_AUTO,
        DLF_INPUTS_KEEP,
        DLF_INPUTS_DROP
    } inputs;
    unsigned hold;                /* a bit for each engine that is held */
    unsigned threads;             /* for ONNX Runtime; 0 leaves it to choose */
    uint64_t latency, patience;   /* nanoseconds */
    struct dlf_setting *settings; /* owned */
};

struct dlf_parse;

/* A row of the one table of options, which gives the parser, the flags of `run` and the manual. */
struct dlf_option {
    const char *key;
    const char *heading;        /* in --help, above this option and those after it; may be NULL */
    const char *value;          /* what --help calls it. FILE, DIR and LOADABLE are paths */
    const char *const *choices; /* NULL, or all of its values and then a NULL */
    const char *usual;          /* the default, or NULL */
    const char *meaning;
    bool repeats;
    bool is_switch; /* `dlashim run` has an option of its own for it, which takes no value */

    /* Exactly one of these is set, or else the value is kept as text under `setting`. */
    void (*choose)(struct dlf_options *options, int choice);
    bool (*parse)(struct dlf_parse *parse, const char *value);
    enum dlf_key setting;
};

/* It ends with a NULL key. */
extern const struct dlf_option dlf_option_table[];

struct dlf_options dlf_default_options(void);

/*
 * Adds `text` to `options`, or leaves them as they are and says why. With a `value`, `text` is one
 * key, and the value is taken as it stands.
 */
bool dlf_parse_options(struct dlf_options *options, const char *text, const char *value,
                       char reason[DLS_REASON_MAX]);
/* A copy with settings of its own, for the caller to free. False if out of memory. */
bool dlf_copy_options(struct dlf_options *copy, const struct dlf_options *options);
void dlf_free_settings(struct dlf_setting *settings);

/* The last value given for `key`, borrowed, or NULL. */
static inline const char *
dlf_last_setting(const struct dlf_setting *setting, enum dlf_key key)
{
    const char *value = NULL;

    for (; setting; setting = setting->next)
        if (setting->key == key)
            value = setting->value;
    return value;
}
