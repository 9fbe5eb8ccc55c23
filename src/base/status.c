/* SPDX-License-Identifier: MIT */
#include "status.h"

#include <string.h>

#include <dlashim/task.h>

#include "text.h"

#define STATUS(name, description)                                                                  \
    {                                                                                              \
        name, #name, description                                                                   \
    }

static const struct status {
    int value;
    const char *name, *description;
} statuses[] = {
    STATUS(cudlaSuccess, "no error"),
    STATUS(cudlaErrorInvalidParam, "an argument is not valid"),
    STATUS(cudlaErrorOutOfResources, "memory or another resource ran out"),
    STATUS(cudlaErrorCreationFailed, "the device handle could not be made"),
    STATUS(cudlaErrorInvalidAddress, "the memory is not registered, or cannot be"),
    STATUS(cudlaErrorOs, "the operating system refused something"),
    STATUS(cudlaErrorCuda, "a CUDA call failed"),
    STATUS(cudlaErrorUmd, "the DLA runtime failed, often over a file that is not a loadable"),
    STATUS(cudlaErrorInvalidDevice, "the device handle is not valid"),
    STATUS(cudlaErrorInvalidAttribute, "the attribute is not valid"),
    STATUS(cudlaErrorIncompatibleDlaSWVersion, "cuDLA and the DLA runtime do not match"),
    STATUS(cudlaErrorMemoryRegistered, "the memory is registered already"),
    STATUS(cudlaErrorInvalidModule, "the module handle is not valid"),
    STATUS(cudlaErrorUnsupportedOperation, "the operation is not supported here"),
    STATUS(cudlaErrorNvSci, "an NvSci call failed"),
    STATUS(cudlaErrorDriverNotFound, "no cuDLA library or DLA driver was found"),
    STATUS(cudlaErrorDlaErrInvalidInput, "the hardware reported an invalid input"),
    STATUS(cudlaErrorDlaErrInvalidPreAction, "the hardware reported an invalid pre-action"),
    STATUS(cudlaErrorDlaErrNoMem, "the hardware ran out of memory"),
    STATUS(cudlaErrorDlaErrProcessorBusy, "the hardware reported a busy processor"),
    STATUS(cudlaErrorDlaErrTaskStatusMismatch, "the hardware reported a task status mismatch"),
    STATUS(cudlaErrorDlaErrEngineTimeout, "the task ran out of time on the engine"),
    STATUS(cudlaErrorDlaErrDataMismatch, "the hardware reported a data mismatch"),
    STATUS(cudlaErrorUnknown, "an unknown error"),
    STATUS(DLASHIM_PENDING, "the job has not ended yet"),
    STATUS(DLASHIM_UNCONFIRMED, "the job has ended, but a later one may have hidden its failure"),
};

static const struct status *
find(int value)
{
    static const struct status other = {0, "unrecognised", "a status that dlashim does not know"};

    for (size_t i = 0; i < DLS_COUNT(statuses); i++)
        if (statuses[i].value == value)
            return &statuses[i];
    return &other;
}

const char *
dls_status_name(int status)
{
    return find(status)->name;
}
const char *
dls_status_description(int status)
{
    return find(status)->description;
}

bool
dls_status_by_name(const char *name, int *status)
{
    static const char prefix[] = "cudlaError";

    for (size_t i = 0; i < DLS_COUNT(statuses); i++) {
        const char *full = statuses[i].name;

        bool has_prefix = strncmp(full, prefix, strlen(prefix)) == 0;

        if (dls_same_keyword(name, full) ||
            (has_prefix && dls_same_keyword(name, full + strlen(prefix)))) {
            *status = statuses[i].value;
            return true;
        }
    }
    return false;
}
