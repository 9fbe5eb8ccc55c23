/* SPDX-License-Identifier: MIT */
/*
 * What `dlashim doctor` prints: what was tried, what was chosen, and why.
 * The library allocates these structs, and may add members at their ends.
 */
#ifndef DLASHIM_DOCTOR_H
#define DLASHIM_DOCTOR_H

#include <stdbool.h>
#include <stdint.h>

#include <cudla.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum dlashim_fate {
    DLASHIM_FATE_CHOSEN = 0,
    DLASHIM_FATE_ABSENT = 1,
    DLASHIM_FATE_SHIM = 2,               /* dlashim itself, a link to it or a copy */
    DLASHIM_FATE_UNUSABLE = 3,           /* not a library, cut short, or for another processor */
    DLASHIM_FATE_MISSING_DEPENDENCY = 4, /* it needs a library that is not there */
    DLASHIM_FATE_LOAD_FAILED = 5,        /* the system's loader refused it for another reason */
    DLASHIM_FATE_WRONG_LIBRARY = 6       /* a link stub, or it lacks the functions */
} dlashim_fate;

typedef struct dlashim_candidate {
    const struct dlashim_candidate *next; /* in the order tried */
    const char *path;
    const char *origin; /* why it was tried, such as "CUDA_HOME" */
    const char *reason; /* its fate in words */
    dlashim_fate fate;
} dlashim_candidate;

typedef struct dlashim_library {
    const char *path; /* the chosen file, or NULL */
    const dlashim_candidate *candidates;
    const char *const *missing; /* functions that the chosen file lacks; ends with NULL */
} dlashim_library;

typedef enum dlashim_verdict {
    DLASHIM_VERDICT_USABLE = 0,
    DLASHIM_VERDICT_NO_LIBRARY = 1,
    DLASHIM_VERDICT_NO_DRIVER = 2, /* a cuDLA library, but no DLA driver beneath it */
    DLASHIM_VERDICT_NO_DLA = 3,    /* a driver that counts no engines */
    DLASHIM_VERDICT_FAILING = 4    /* a driver that answers with `status` */
} dlashim_verdict;

typedef struct dlashim_report {
    dlashim_verdict verdict;
    const char *advice; /* what to do, in a sentence or two */
    bool is_fake;
    cudlaStatus status; /* from counting the engines */
    uint64_t engines;
    uint64_t cudla_version; /* 0 if unknown */
    int cuda_version;       /* as cuDriverGetVersion() gives it; 0 if unknown */
    const dlashim_library *cudla;
    const dlashim_library *cuda;
    const dlashim_library *nvscibuf;
    const dlashim_library *nvscisync;
} dlashim_report;

/*
 * Loads every library that dlashim can use, the CUDA driver included, and fills in a report.
 * The caller frees it. Returns NULL when out of memory.
 */
dlashim_report *dlashim_diagnose(void);
void dlashim_report_free(dlashim_report *report);

#ifdef __cplusplus
}
#endif

#endif
