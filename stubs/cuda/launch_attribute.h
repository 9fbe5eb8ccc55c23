/* A CUlaunchAttribute or a cudaLaunchAttribute, as far as the fakes read one. */
#pragma once

enum {
    LAUNCH_COOPERATIVE = 2,
    LAUNCH_CLUSTER_DIMENSION = 4,
    LAUNCH_PROGRAMMATIC_EVENT = 7,
    LAUNCH_LAST_OF_FIRST_HINTS = 10,
    LAUNCH_SHARED_MEMORY_CARVEOUT = 14
};

struct CUlaunchAttribute_st {
    unsigned id;
    _Alignas(8) unsigned value[16];
};
