/* The fake DLA without its hook, which to the shim is a board like any other. */
#pragma once

/* Call this before the first cuDLA call. */
void proxy_install(void);

/* If set, runs before each call reaches the fake. `call` is such as "SubmitTask". */
typedef void (*proxy_fn)(const char *call);
extern _Atomic(proxy_fn) proxy_before;
