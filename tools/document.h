/* The output of a command's --json. */
#pragma once

#include "base/json.h"
#include "command.h"

/* Prints the document and frees it. Reports a failure. */
static inline bool
print_document(struct dls_json *json)
{
    bool whole = !json->failed;

    if (whole)
        puts(json->text);
    dls_json_free(json);
    return whole || fail(MSG_OUT_OF_MEMORY, "there is no memory for the JSON text; free some");
}
