#include "match.h"

#include <string.h>

bool
dls_names_tensor(const char *name, const char *tensor)
{
    size_t length = strlen(name);

    return strncmp(name, tensor, length) == 0 &&
           (!tensor[length] || strcmp(tensor + length, "'") == 0);
}

int
dls_find_tensor(const char *name, const cudlaModuleTensorDescriptor *tensors, size_t count)
{
    /* An exact match comes first, since a loadable may have both x and x'. */
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, tensors[i].name) == 0)
            return (int)i;
    for (size_t i = 0; i < count; i++)
        if (dls_names_tensor(name, tensors[i].name))
            return (int)i;
    return -1;
}
