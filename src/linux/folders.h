#pragma once

#include "base/platform.h"

/* The only way to read a name that the loader owns. False if it is too long, or the program's. */
bool dls_copy_loaded_name(const volatile char *from, char name[DLS_PATH_MAX]);

/* The path by which the library that holds this code was loaded; false in a program. */
bool dls_own_name(char name[DLS_PATH_MAX]);

/* Visits the folders that an ld.so.conf names, following at most `depth` files of includes. */
bool dls_configured_folders(const char *path, int depth, dls_folder_fn visit, void *data);
