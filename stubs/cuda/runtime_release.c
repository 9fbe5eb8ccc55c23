/* The only file that is compiled once for each of the runtime's names. */
#include "runtime.h"

const int runtime_release = DLF_RUNTIME_RELEASE;
