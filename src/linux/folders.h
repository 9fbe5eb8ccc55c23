/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/platform.h"

/* The only way to read a name that the loader owns. False if it is too long, or the program's. */
bool dls_copy_loaded_name(const volatile char *from, char name[DLS_PATH_MAX]);

/* The path by which the library that holds this code was loaded; false in a program. */
bool dls_own_name(char name[DLS_PATH_MAX]);

struct dl_phdr_info;

/* Whether a loaded object has `name` in an entry of this kind, DT_NEEDED or DT_SONAME. */
bool dls_object_names(const struct dl_phdr_info *object, int64_t tag, const char *name);

/* Whether a dlopen of a bare name would look there, as it does for an empty entry of a path. */
bool dls_loader_searches_working_directory(void);

/* Visits the folders that an ld.so.conf names, following at most `depth` files of includes. */
bool dls_configured_folders(const char *path, int depth, dls_folder_fn visit, void *data);
