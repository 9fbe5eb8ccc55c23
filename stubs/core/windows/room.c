#include "core/room.h"

/* The size that a thread asks for is only what is committed first. Its stack grows from there. */
DLS_EXPORT void
dlf_call_with_room(void (*function)(void *data), void *data)
{
    function(data);
}
