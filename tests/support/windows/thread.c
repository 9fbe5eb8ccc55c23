#include "fixture.h"

#include <windows.h>

struct test_thread {
    HANDLE handle;
    void (*function)(void *);
    void *data;
};

static DWORD WINAPI
thread_main(void *data)
{
    struct test_thread *thread = data;

    thread->function(thread->data);
    return 0;
}

struct test_thread *
test_thread_start(void (*function)(void *), void *data)
{
    struct test_thread *thread = test_malloc(sizeof(*thread));

    *thread = (struct test_thread){.function = function, .data = data};
    thread->handle = CreateThread(NULL, 0, thread_main, thread, 0, NULL);
    assert_non_null(thread->handle);
    return thread;
}

void
test_thread_join(struct test_thread *thread)
{
    assert_int_equal(WaitForSingleObject(thread->handle, INFINITE), WAIT_OBJECT_0);
    CloseHandle(thread->handle);
    test_free(thread);
}
