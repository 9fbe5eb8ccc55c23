#include "engines.h"

#include "core/run.h"
#include "summary.h"

/* Nothing frees these timelines, since their first reference is never dropped. */
#define COUNT_OF(what)                                                                             \
    {                                                                                              \
        .object.refs = 1, .noun = "the count of tasks that have ended" what                        \
    }

DLS_EXPORT struct dla_engines *
dla_engines(void)
{
    static struct dla_engines engines = {
        .engine = {{.ended = COUNT_OF(" on DLA 0")}, {.ended = COUNT_OF(" on DLA 1")}},
        .ended = COUNT_OF(""),
    };

    return &engines;
}

DLS_EXPORT void
dla_count_ended(unsigned engine)
{
    struct dla_engines *engines = dla_engines();
    struct dlf_run *run = dlf_run();

    engines->engine[engine].ended.value++;
    engines->ended.value++;
    if (!run)
        return;

    uint64_t ended = ++run->tasks_ended;

    if (run->stop_after && ended >= run->stop_after)
        dla_stop_program();
}
