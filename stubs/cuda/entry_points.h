/* The table of the driver's functions, which exports.py makes from driver_functions.txt. */
#pragma once

#include "driver.h"

struct entry_point {
    const char *name; /* without a suffix; the rows of one name are together, oldest first */
    int since;
    dls_function function, per_thread_function;
};

/* It ends with a NULL name. */
extern const struct entry_point entry_points[];
