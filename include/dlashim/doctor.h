/* SPDX-License-Identifier: MIT */
/**
 * @file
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

/** What became of a file that was tried. */
typedef enum dlashim_fate {
    DLASHIM_FATE_CHOSEN = 0,             /**< It is in use. */
    DLASHIM_FATE_ABSENT = 1,             /**< There is no such file. */
    DLASHIM_FATE_SHIM = 2,               /**< It is dlashim itself, a link to it or a copy. */
    DLASHIM_FATE_UNUSABLE = 3,           /**< It is no whole library for this processor. */
    DLASHIM_FATE_MISSING_DEPENDENCY = 4, /**< It needs a library that is not there. */
    DLASHIM_FATE_LOAD_FAILED = 5,        /**< The system's loader refused it otherwise. */
    DLASHIM_FATE_WRONG_LIBRARY = 6       /**< It is a link stub, or lacks the functions. */
} dlashim_fate;

/** A file that was tried. */
typedef struct dlashim_candidate {
    const struct dlashim_candidate *next; /**< The one that was tried next, or NULL. */
    const char *path;                     /**< Its path. */
    const char *origin;                   /**< Why it was tried, such as "CUDA_HOME". */
    const char *reason;                   /**< Its fate in words. */
    dlashim_fate fate;                    /**< What became of it. */
} dlashim_candidate;

/** The search for one library. */
typedef struct dlashim_library {
    const char *path;                    /**< The chosen file, or NULL. */
    const dlashim_candidate *candidates; /**< The first that was tried. */
    const char *const *missing;          /**< Functions that the chosen file lacks, then NULL. */
} dlashim_library;

/** Whether a DLA can be used. */
typedef enum dlashim_verdict {
    DLASHIM_VERDICT_USABLE = 0,     /**< There is at least one engine. */
    DLASHIM_VERDICT_NO_LIBRARY = 1, /**< There is no usable cuDLA library. */
    DLASHIM_VERDICT_NO_DRIVER = 2,  /**< There is one, but no DLA driver beneath it. */
    DLASHIM_VERDICT_NO_DLA = 3,     /**< The driver counts no engines, or the backend is "none". */
    DLASHIM_VERDICT_FAILING = 4     /**< The driver answers with an error. */
} dlashim_verdict;

/** All that was found. It owns all that it points to. */
typedef struct dlashim_report {
    dlashim_verdict verdict;          /**< The outcome. */
    const char *advice;               /**< What to do, in a sentence or two. */
    bool is_fake;                     /**< Whether the DLA is dlashim's fake. */
    cudlaStatus status;               /**< The status from counting the engines. */
    uint64_t engines;                 /**< Their number. */
    uint64_t cudla_version;           /**< As cudlaGetVersion() gives it; 0 if unknown. */
    int cuda_version;                 /**< As cuDriverGetVersion() gives it; 0 if unknown. */
    const dlashim_library *cudla;     /**< The search for the backend. */
    const dlashim_library *cuda;      /**< That for the CUDA driver. */
    const dlashim_library *nvscibuf;  /**< That for NvSciBuf. */
    const dlashim_library *nvscisync; /**< That for NvSciSync. */
} dlashim_report;

/**
 * Loads every library that dlashim can use, the CUDA driver included, and says what it found.
 * @return a report that the caller frees, or NULL when out of memory
 * @since 1.0
 */
dlashim_report *dlashim_diagnose(void);

/**
 * Frees a report.
 * @param report the report, or NULL
 * @since 1.0
 */
void dlashim_report_free(dlashim_report *report);

#ifdef __cplusplus
}
#endif

#endif
