/*
 * libnvscicommon is private to NVIDIA's NvSci libraries, yet some programs name it when they link.
 * The fake exports nothing. It exists so that they link and start.
 */
#include <nvscierror.h>
