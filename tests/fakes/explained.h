#pragma once

#include "fixture.h"

#define ALL DLASHIM_FAKE_ALL_ENGINES

/* assert_refused(), and the message has these words. */
#define assert_explained(call, status, id, words)                                                  \
    do {                                                                                           \
        assert_int_equal((int)(call), (int)(status));                                              \
        assert_message(id, words);                                                                 \
    } while (0)
