#pragma once

#include "platform.h"

/* The path by which the library that holds this code was loaded; "" in a program. Borrowed. */
const char *dls_own_name(void);

/* Visits the folders that an ld.so.conf names, following at most `depth` files of includes. */
bool dls_configured_folders(const char *path, int depth, dls_folder_fn visit, void *data);
