#include "fault_names.h"

#include <string.h>

#include "base/number.h"
#include "base/status.h"
#include "base/text.h"
#include "header_tables.h"

static bool
starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

size_t
dlf_unversioned_length(const char *name)
{
    const char *suffix = strstr(name, "_v");

    return suffix && suffix[2] >= '2' && suffix[2] <= '9' && !suffix[3] ? (size_t)(suffix - name)
                                                                        : strlen(name);
}

bool
dlf_can_fail(const char *what)
{
#define X(name) #name,
    static const char *const names[] = {"task", DLF_FALLIBLE_FUNCTIONS(X)};
#undef X

    return dls_find_word(what, names, DLS_COUNT(names)) >= 0;
}

bool
dlf_is_cuda_function(const char *what)
{
    return starts_with(what, "cu") && !starts_with(what, "cudla");
}

static bool
find_name(const char *what, const char *text, int *status)
{
#define X(name, value, words) {#name, value},
    static const struct {
        const char *name;
        int value;
    } statuses[] = {DLF_NVSCI_STATUSES(X) DLF_DRIVER_STATUSES(X) DLF_RUNTIME_STATUSES(X)};
#undef X
    bool nvsci = starts_with(what, "NvSci");

    if (!nvsci && !dlf_is_cuda_function(what))
        return dls_status_by_name(text, status);
    for (size_t i = 0; i < DLS_COUNT(statuses); i++) {
        const char *name = statuses[i].name;
        const char *prefix = name[0] == 'N'   ? "NvSciError_"
                             : name[0] == 'C' ? "CUDA_ERROR_"
                                              : "cudaError";

        if (nvsci == (name[0] == 'N') &&
            (strcmp(text, name) == 0 ||
             (starts_with(name, prefix) && strcmp(text, name + strlen(prefix)) == 0))) {
            *status = statuses[i].value;
            return true;
        }
    }
    return false;
}

bool
dlf_parse_status(const char *what, const char *text, int *status)
{
    bool negative = text[0] == '-';
    uint64_t number;
    const char *rest = dls_parse_whole(text + negative, UINT32_MAX, &number);

    if (rest && !*rest)
        *status = (int)(uint32_t)(negative ? -number : number);
    else if (!find_name(what, text, status))
        return false;
    return *status != 0;
}
