/*
 * ONNX Runtime destroys its statics at exit. It is loaded late, so that happens before the
 * program's own destructors run, and under any task that is still going. None of these functions
 * needs the fakes' lock.
 */
#pragma once

#include <stdbool.h>

/* Brackets a use of ONNX Runtime. Returns false, and needs no end, once it has shut down. */
bool onnx_use_begin(void);
void onnx_use_end(void);

/* Lets tasks end before the statics made so far are destroyed. Call it after a first run. */
void onnx_finish_tasks_at_exit(void);
