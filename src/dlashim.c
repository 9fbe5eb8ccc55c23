/*
 * SPDX-License-Identifier: MIT
 *
 * The whole shim as one translation unit, for any build system:
 *
 *     cc -c -O2 -Iinclude -Isrc src/dlashim.c
 *
 * Inside a shared library, add -fPIC -fvisibility=hidden. docs/embedding.md is the guide.
 *
 * This is the one list of the shim's sources: src/meson.build reads it. They are in the order of
 * the layers, and each uses only those before it.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-suspicious-include) */
#ifdef _WIN32
#undef __USE_MINGW_ANSI_STDIO
#define __USE_MINGW_ANSI_STDIO 1
#undef _CRT_SECURE_NO_WARNINGS
#define _CRT_SECURE_NO_WARNINGS 1
#ifndef _WIN32_WINNT
#define _WIN32_WINNT 0x0a00
#endif
#elif !defined(_GNU_SOURCE)
#define _GNU_SOURCE
#endif

#ifdef _WIN32
#include "windows/folders.c"
#include "windows/library.c"
#include "windows/pe.c"
#include "windows/process.c"
#include "windows/sharing.c"
#include "windows/thread.c"
#else
#include "linux/elf.c"
#include "linux/folders.c"
#include "linux/library.c"
#include "linux/process.c"
#include "linux/sharing.c"
#include "linux/thread.c"
#endif

#include "base/cuda_functions.c"
#include "base/file.c"
#include "base/json.c"
#include "base/map.c"
#include "base/message.c"
#include "base/number.c"
#include "base/search.c"
#include "base/status.c"
#include "base/text.c"

#ifdef __aarch64__
#include "layout/aarch64.c"
#else
#include "layout/x86_64.c"
#endif
#include "layout/convert.c"
#include "layout/geometry.c"
#include "layout/layout.c"
#include "layout/match.c"
#include "layout/range.c"

#include "report/environment.c"
#include "report/ledger.c"
#include "report/log.c"
#include "report/policy.c"
#include "report/settings.c"
#include "report/show.c"
#include "report/trace.c"

#include "loader/backend.c"
#include "loader/choose.c"
#include "loader/companion.c"
#include "loader/cuda.c"
#include "loader/doctor.c"
#include "loader/fallback.c"
#include "loader/nvsci.c"
#include "loader/recording.c"

#include "track/handles.c"
#include "track/marker.c"
#include "track/memory.c"
#include "track/pending.c"
#include "track/record.c"
#include "track/semaphore.c"
#include "track/twin.c"

#include "layers/call.c"
#include "layers/check_submit.c"
#include "layers/checks.c"
#include "layers/dispatch.c"
#include "layers/traced.c"

#include "owned/buffer.c"
#include "owned/device.c"
#include "owned/job.c"
#include "owned/module.c"
#include "owned/python.c"
#include "owned/submit.c"
#include "owned/sync.c"
#include "owned/task.c"
/* NOLINTEND(bugprone-reserved-identifier,bugprone-suspicious-include) */
