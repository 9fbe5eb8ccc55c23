/*
 * The types of NvSciIpc that NvSciBuf and NvSciSync name. The fakes have none of its functions.
 * NVIDIA's header later on the include path is used instead, unless DLASHIM_NVSCI_SUBSET is set.
 */
#if defined(__has_include_next) && !defined(DLASHIM_NVSCI_SUBSET)
#pragma GCC system_header
#if __has_include_next(<nvsciipc.h>)
#include_next <nvsciipc.h>
#define DLASHIM_FOUND_NVSCIIPC_H
#endif
#endif

#if !defined(DLASHIM_FOUND_NVSCIIPC_H) && !defined(DLASHIM_SUBSET_NVSCIIPC_H)
#define DLASHIM_SUBSET_NVSCIIPC_H

#include <stdint.h>

typedef uint64_t NvSciIpcEndpoint;

typedef struct NvSciIpcEndpointInfo {
    uint32_t nframes;
    uint32_t frame_size;
} NvSciIpcEndpointInfo;

#endif
