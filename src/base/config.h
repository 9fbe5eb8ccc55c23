/* SPDX-License-Identifier: MIT */
/* What depends on the build. Each has a default, so that dlashim.c compiles with no set-up. */
#pragma once

#include <dlashim/dlashim.h>

#ifdef DLS_HAS_BUILD_CONFIG
#include "build_config.h"
#else
#define DLS_FAKES_FOLDER "/usr/local/lib/dlashim/fake"
#define DLS_FAKES_FROM_BINDIR "../lib/dlashim/fake"
#endif

/* With 0, the shim can never select a fake. */
#ifndef DLASHIM_WITH_FAKES
#define DLASHIM_WITH_FAKES 1
#endif

#define DLS_QUOTE(text) #text
#define DLS_DOTTED(major, minor, patch) DLS_QUOTE(major) "." DLS_QUOTE(minor) "." DLS_QUOTE(patch)
#define DLS_VERSION DLS_DOTTED(DLASHIM_VERSION_MAJOR, DLASHIM_VERSION_MINOR, DLASHIM_VERSION_PATCH)
