/*
 * Clang tells instrumented code that ThreadSanitizer is there, so libraries such as Abseil call its
 * annotations. They are about locks, which the fakes do not model. Each is weak, since a program
 * may have its own.
 */
#include "hooks.h"

/* Whatever the arguments are, they are ignored, and whatever the result's type is, it is zero. */
#define IGNORED(name)                                                                              \
    __attribute__((weak)) HOOK(uintptr_t, name, (void))                                            \
    {                                                                                              \
        return 0;                                                                                  \
    }

IGNORED(__tsan_acquire)
IGNORED(__tsan_release)
IGNORED(__tsan_flush_memory)
IGNORED(__tsan_ignore_thread_begin)
IGNORED(__tsan_ignore_thread_end)
IGNORED(__tsan_mutex_create)
IGNORED(__tsan_mutex_destroy)
IGNORED(__tsan_mutex_pre_lock)
IGNORED(__tsan_mutex_post_lock)
IGNORED(__tsan_mutex_pre_unlock)
IGNORED(__tsan_mutex_post_unlock)
IGNORED(__tsan_mutex_pre_signal)
IGNORED(__tsan_mutex_post_signal)
IGNORED(__tsan_mutex_pre_divert)
IGNORED(__tsan_mutex_post_divert)
IGNORED(__tsan_get_current_fiber)
IGNORED(__tsan_create_fiber)
IGNORED(__tsan_destroy_fiber)
IGNORED(__tsan_switch_to_fiber)
IGNORED(__tsan_set_fiber_name)
IGNORED(__tsan_external_register_tag)
IGNORED(__tsan_external_register_header)
IGNORED(__tsan_external_assign_tag)
IGNORED(__tsan_external_read)
IGNORED(__tsan_external_write)
IGNORED(AnnotateBenignRace)
IGNORED(AnnotateBenignRaceSized)
IGNORED(AnnotateEnableRaceDetection)
IGNORED(AnnotateHappensAfter)
IGNORED(AnnotateHappensBefore)
IGNORED(AnnotateIgnoreReadsBegin)
IGNORED(AnnotateIgnoreReadsEnd)
IGNORED(AnnotateIgnoreSyncBegin)
IGNORED(AnnotateIgnoreSyncEnd)
IGNORED(AnnotateIgnoreWritesBegin)
IGNORED(AnnotateIgnoreWritesEnd)
IGNORED(AnnotateMemoryIsInitialized)
IGNORED(AnnotateMemoryIsUninitialized)
IGNORED(AnnotateNewMemory)
IGNORED(AnnotateRWLockAcquired)
IGNORED(AnnotateRWLockCreate)
IGNORED(AnnotateRWLockCreateStatic)
IGNORED(AnnotateRWLockDestroy)
IGNORED(AnnotateRWLockReleased)
IGNORED(AnnotateThreadName)
IGNORED(RunningOnValgrind)

#define UNALIGNED(bits)                                                                            \
    typedef uint##bits##_t __attribute__((aligned(1), may_alias)) loose_##bits;                    \
                                                                                                   \
    __attribute__((weak))                                                                          \
    HOOK(uint##bits##_t, __sanitizer_unaligned_load##bits, (const void *address))                  \
    {                                                                                              \
        see_read(address, sizeof(loose_##bits), CALLER);                                           \
        return *(const loose_##bits *)address;                                                     \
    }                                                                                              \
    __attribute__((weak))                                                                          \
    HOOK(void, __sanitizer_unaligned_store##bits, (void *address, uint##bits##_t value))           \
    {                                                                                              \
        see_write(address, sizeof(value), CALLER);                                                 \
        *(loose_##bits *)address = value;                                                          \
    }

UNALIGNED(16)
UNALIGNED(32)
UNALIGNED(64)
