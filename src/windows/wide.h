/* SPDX-License-Identifier: MIT */
/* What the Windows files share. */
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "base/platform.h"

/* Both take buffers of DLS_PATH_MAX characters, and fail rather than cut. */
static inline bool
dls_widen(const char *text, wchar_t *wide)
{
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, DLS_PATH_MAX) > 0;
}

static inline bool
dls_narrow(const wchar_t *wide, char *text)
{
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, DLS_PATH_MAX, NULL, NULL) > 0;
}

/* For the Windows calls that return a length, or the size that they would have needed. */
static inline bool
dls_fits(DWORD length)
{
    return length > 0 && length < DLS_PATH_MAX;
}

bool dls_token_is_elevated(HANDLE token);
