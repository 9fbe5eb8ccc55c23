/* Room on the stack for the fakes' deepest work, whatever the calling thread has. */
#pragma once

#include "base/platform.h"

/* Calls the function on this thread: on a larger stack, if the thread's own has little left. */
DLS_EXPORT void dlf_call_with_room(void (*function)(void *data), void *data);
