/*
 * ONNX Runtime destroys its statics at exit. It is loaded late, so that happens before the
 * program's own destructors run, and under any task that is still going. None of these functions
 * needs the fakes' lock.
 */
#pragma once

#include <stdbool.h>

/* Brackets a use of ONNX Runtime. Returns false, and needs no leave, once it has shut down. */
bool dla_enter_onnx(void);
void dla_leave_onnx(void);

/* Lets tasks end before the statics made so far are destroyed. Call it after a model's first run.
 */
void dla_guard_onnx_exit(void);
