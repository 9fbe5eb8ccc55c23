/* SPDX-License-Identifier: MIT */
/*
 * MinGW's GCC keeps thread-local variables on the heap. When a thread or the process ends, it frees
 * them before the DLL's destructors run, but goes on using them. Here it is made to forget them, so
 * that a later use gets new ones.
 *
 * This replaces a function of MinGW's. So it is for our own DLLs alone, where the only caller is
 * libgcc, once. The static shim must not use thread-local variables in its own destructors.
 */
#include <windows.h>

int __mingwthr_key_dtor(DWORD key, void (*destructor)(void *variables));
int ___w64_mingwthr_add_key_dtor(DWORD key, void (*destructor)(void *variables));

static DWORD key_of_variables;
static void (*free_variables)(void *variables);

static void
forget_variables(void *variables)
{
    TlsSetValue(key_of_variables, NULL);
    free_variables(variables);
}

int
__mingwthr_key_dtor(DWORD key, void (*destructor)(void *variables))
{
    key_of_variables = key;
    free_variables = destructor;
    return ___w64_mingwthr_add_key_dtor(key, forget_variables);
}
