/* Recognising a program that has NVIDIA's CUDA runtime inside, before it is started. */
#pragma once

/* `name` is the program as the user gave it. */
void note_static_runtime(const char *name);
