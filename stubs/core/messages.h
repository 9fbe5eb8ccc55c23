/* The IDs of messages that only the fakes give. docs/messages.md explains each. */
#pragma once

#include "base/message.h"

#define MSG_ALREADY_REGISTERED "already-registered"
#define MSG_BAD_ATTRIBUTES "bad-attributes"
#define MSG_BAD_FENCE "bad-fence"
#define MSG_BAD_OUTPUTS "bad-outputs"
#define MSG_CAPTURE "capture"
#define MSG_DEADLOCK "deadlock"
#define MSG_FAKE "fake"
#define MSG_FAULT "fault"
#define MSG_IGNORED_ERROR "ignored-error"
#define MSG_INPUT_OVERWRITTEN "input-overwritten"
#define MSG_KERNEL "kernel"
#define MSG_NO_CONTEXT "no-context"
#define MSG_PLAIN_SEMAPHORE "plain-semaphore"
#define MSG_STATIC_RUNTIME "static-runtime"
#define MSG_TASK_FAILED "task-failed"
#define MSG_UNSUPPORTED "unsupported"
#define MSG_UNUSED_OPTION "unused-option"
#define MSG_WRONG_CUDA "wrong-cuda"
#define MSG_WRONG_ROLE "wrong-role"

#define DLF_STATIC_RUNTIME_CURE                                                                    \
    "link with `nvcc -cudart shared` (CMake: -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared), or add "        \
    "`pkg-config --libs dlashim-fake`, or use cuda=real on a GPU"
