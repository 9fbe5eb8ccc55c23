/* SPDX-License-Identifier: MIT */
/*
 * cuDLA's table for turning layerwise statistics into CSV, declared by dlashim. Despite its suffix
 * this is C as well as C++.
 */
#ifndef DLASHIM_CUDLA_EXTERNAL_ETBL_HPP
#define DLASHIM_CUDLA_EXTERNAL_ETBL_HPP

#include "cudla.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Ask for the length, allocate that much, then ask for the text. */
typedef enum cudlaTranslateAttributeType {
    CUDLA_GET_CSV_LENGTH = 0,
    CUDLA_GET_CSV_STATS = 1
} cudlaTranslateAttributeType;

typedef union cudlaTranslateCsvAttribute_t {
    uint64_t csvStreamLength;
    void *csvStreamStats; /* the caller's buffer */
} cudlaTranslateCsvAttribute;

/*
 * `input` is a host copy of statistics buffer number `idx`. The tag's spelling is the vendor's, and
 * matters to C++ name mangling.
 */
typedef struct cudlaExernalEtbl_t {
    cudlaStatus (*etiTranslateStats)(cudlaDevHandle devHandle, unsigned char *input,
                                     uint32_t dlaFreqMHz, uint32_t idx,
                                     cudlaTranslateAttributeType csvAttrType,
                                     cudlaTranslateCsvAttribute *csvAttribute);
    cudlaStatus (*etiTranslateStatsForMultiModule)(cudlaDevHandle devHandle, cudlaModule hModule,
                                                   unsigned char *input, uint32_t dlaFreqMHz,
                                                   uint32_t idx,
                                                   cudlaTranslateAttributeType csvAttrType,
                                                   cudlaTranslateCsvAttribute *csvAttribute);
} cudlaExternalEtbl;

/* `flags` must be 0. The library owns the table. */
cudlaStatus cudlaGetExternalExportTable(const cudlaExternalEtbl **exportTable, uint32_t flags);

#ifdef __cplusplus
}
#endif

#endif
