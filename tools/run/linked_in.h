/* Looks inside a program for static libraries that cannot work with these fakes. */
#pragma once

#include <stdbool.h>

/* Says what it finds in the program that `name` would start. False if it is not worth starting. */
bool check_linked_in(const char *name, bool fake_cuda);
