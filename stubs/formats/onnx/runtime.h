/*
 * The part of ONNX Runtime's C API that we use, so that building needs no header of its own. That
 * API is a table of functions which only ever grows at its end. A test compares this with it.
 */
#pragma once

#include "base/platform.h"

#define ORT_OLDEST_API 11 /* that of release 1.11 */
/* Before release 1.30, QuantizeLinear truncates FP16 values, which ONNX says to round. */
#define ORT_FIRST_TO_ROUND_HALVES 30
/* Release 1.26 is the first in which the time that idle threads spin can be set. */
#define ORT_FIRST_TO_BOUND_SPINNING 26

/* Values of its enumerations, which we pass as ints. */
#define ORT_FATAL_ONLY 4
#define ORT_DEVICE_ALLOCATOR 0
#define ORT_DEFAULT_MEMORY 0

#ifdef _WIN32
typedef wchar_t ort_path_char;
#else
typedef char ort_path_char;
#endif

/* clang-format off */
#define ORT_STATUS struct OrtStatus * /* NULL for success; else the caller releases it */
#define ORT_SESSION const struct OrtSession *
#define ORT_INFO const struct OrtTensorTypeAndShapeInfo *

/* X(slot, result, name, parameters) */
#define ORT_FUNCTIONS(X) \
    X(2, const char *, GetErrorMessage, (const struct OrtStatus *)) \
    X(3, ORT_STATUS, CreateEnv, (unsigned, const char *, struct OrtEnv **)) \
    X(6, ORT_STATUS, DisableTelemetryEvents, (const struct OrtEnv *)) \
    X(7, ORT_STATUS, CreateSession, (const struct OrtEnv *, const ort_path_char *, \
        const struct OrtSessionOptions *, struct OrtSession **)) \
    X(8, ORT_STATUS, CreateSessionFromArray, (const struct OrtEnv *, const void *, size_t, \
        const struct OrtSessionOptions *, struct OrtSession **)) \
    X(9, ORT_STATUS, Run, (struct OrtSession *, const struct OrtRunOptions *, \
        const char *const *, const struct OrtValue *const *, size_t, const char *const *, size_t, \
        struct OrtValue **)) \
    X(10, ORT_STATUS, CreateSessionOptions, (struct OrtSessionOptions **)) \
    X(22, ORT_STATUS, SetSessionLogSeverityLevel, (struct OrtSessionOptions *, int)) \
    X(24, ORT_STATUS, SetIntraOpNumThreads, (struct OrtSessionOptions *, int)) \
    X(30, ORT_STATUS, SessionGetInputCount, (ORT_SESSION, size_t *)) \
    X(31, ORT_STATUS, SessionGetOutputCount, (ORT_SESSION, size_t *)) \
    X(33, ORT_STATUS, SessionGetInputTypeInfo, (ORT_SESSION, size_t, struct OrtTypeInfo **)) \
    X(34, ORT_STATUS, SessionGetOutputTypeInfo, (ORT_SESSION, size_t, struct OrtTypeInfo **)) \
    X(36, ORT_STATUS, SessionGetInputName, (ORT_SESSION, size_t, struct OrtAllocator *, char **)) \
    X(37, ORT_STATUS, SessionGetOutputName, (ORT_SESSION, size_t, struct OrtAllocator *, char **)) \
    X(49, ORT_STATUS, CreateTensorWithDataAsOrtValue, (const struct OrtMemoryInfo *, void *, \
        size_t, const int64_t *, size_t, unsigned, struct OrtValue **)) \
    X(51, ORT_STATUS, GetTensorMutableData, (struct OrtValue *, void **)) \
    X(55, ORT_STATUS, CastTypeInfoToTensorInfo, (const struct OrtTypeInfo *, ORT_INFO *)) \
    X(60, ORT_STATUS, GetTensorElementType, (ORT_INFO, unsigned *)) \
    X(61, ORT_STATUS, GetDimensionsCount, (ORT_INFO, size_t *)) \
    X(62, ORT_STATUS, GetDimensions, (ORT_INFO, int64_t *, size_t)) \
    X(65, ORT_STATUS, GetTensorTypeAndShape, (const struct OrtValue *, \
        struct OrtTensorTypeAndShapeInfo **)) \
    X(69, ORT_STATUS, CreateCpuMemoryInfo, (int, int, struct OrtMemoryInfo **)) \
    X(76, ORT_STATUS, AllocatorFree, (struct OrtAllocator *, void *)) \
    X(78, ORT_STATUS, GetAllocatorWithDefaultOptions, (struct OrtAllocator **)) \
    X(92, void, ReleaseEnv, (struct OrtEnv *)) \
    X(93, void, ReleaseStatus, (struct OrtStatus *)) \
    X(94, void, ReleaseMemoryInfo, (struct OrtMemoryInfo *)) \
    X(95, void, ReleaseSession, (struct OrtSession *)) \
    X(96, void, ReleaseValue, (struct OrtValue *)) \
    X(98, void, ReleaseTypeInfo, (struct OrtTypeInfo *)) \
    X(99, void, ReleaseTensorTypeAndShapeInfo, (struct OrtTensorTypeAndShapeInfo *)) \
    X(100, void, ReleaseSessionOptions, (struct OrtSessionOptions *)) \
    X(130, ORT_STATUS, AddSessionConfigEntry, (struct OrtSessionOptions *, const char *, \
        const char *))
/* clang-format on */

struct OrtAllocator;
struct OrtEnv;
struct OrtMemoryInfo;
struct OrtRunOptions;
struct OrtSession;
struct OrtSessionOptions;
struct OrtStatus;
struct OrtTensorTypeAndShapeInfo;
struct OrtTypeInfo;
struct OrtValue;

struct runtime {
    const char *version; /* such as "1.32.0"; the library owns it */
    bool truncates_halves;
    bool can_bound_spinning;
    bool may_report; /* the user has chosen to leave its telemetry on */
#define X(slot, result, name, parameters) result(*name) parameters;
    ORT_FUNCTIONS(X)
#undef X
};

/* Loads the library at `path` for good, or searches for it if that is NULL. */
bool runtime_load(struct runtime *runtime, const char *path, char reason[DLS_REASON_MAX]);

/* ---- linux/host.c and windows/host.c ---- */

/* Spells a path as ONNX Runtime takes it. Returns false if it cannot. */
bool runtime_path(const char *path, ort_path_char native[DLS_PATH_MAX]);
/* Sets a variable of the environment where ONNX Runtime will find it. */
bool runtime_set_variable(const char *name, const char *value);
/* Whether the process runs under ThreadSanitizer. */
bool runtime_is_under_tsan(void);
