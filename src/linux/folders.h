#pragma once

#include "platform.h"

/* Visits the folders that an ld.so.conf names, following at most `depth` files of includes. */
bool dls_configured_folders(const char *path, int depth, dls_folder_fn visit, void *data);
