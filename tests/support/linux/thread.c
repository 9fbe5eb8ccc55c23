#include "fixture.h"

#include <pthread.h>
#include <stdlib.h>

struct test_thread {
    pthread_t thread;
    void (*function)(void *);
    void *data;
};

static void *
thread_main(void *data)
{
    struct test_thread *thread = data;

    thread->function(thread->data);
    return NULL;
}

struct test_thread *
test_thread_start(void (*function)(void *), void *data)
{
    struct test_thread *thread = test_malloc(sizeof(*thread));

    *thread = (struct test_thread){.function = function, .data = data};
    assert_ok(pthread_create(&thread->thread, NULL, thread_main, thread));
    return thread;
}

void
test_thread_join(struct test_thread *thread)
{
    assert_ok(pthread_join(thread->thread, NULL));
    test_free(thread);
}
