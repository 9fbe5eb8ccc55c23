/* What source.c chooses among. Each opens `*source` if it fits. */
#pragma once

#include "source.h"

/* `scales` are as for network_open(). */
enum fit source_open_onnx(const struct source_request *request, const char *path,
                          struct scales *scales, struct source **source,
                          char reason[DLS_REASON_MAX]);
enum fit source_open_files(const struct source_request *request, const char *folder,
                           struct source **source, char reason[DLS_REASON_MAX]);
enum fit source_open_replay(const struct source_request *request, const char *path,
                            struct source **source, char reason[DLS_REASON_MAX]);
