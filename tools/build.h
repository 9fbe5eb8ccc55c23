/* The platform's part of `dlashim build`, in linux/build.c and windows/build.c. */
#pragma once

#include <stdbool.h>

struct build_request {
    int cuda_version; /* 11, 12 or 13, or 0 for that of the toolkit */
    bool instruments;
    void (*tell)(const char *name); /* is called with the name of each variable that is set */
};

/* Sets the variables by which a build finds dlashim. Reports a failure. */
bool build_set_environment(const struct build_request *request);
