/* Where our own libraries lie, in an installation or a build tree. Both of these report a failure.
 */
#pragma once

#include "system.h"

/* The folders' names last as long as the process. */
bool find_fakes(bool real_cuda, struct system_folders *folders);
/* It gives only the shim's folder, and the file of the recorder. */
bool find_recorder(struct system_folders *folders, char recorder[DLS_PATH_MAX]);
