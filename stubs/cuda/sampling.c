/* Which launches get the checks inside a kernel, and the messages for what those find. */
#include "module.h"

/* So many launches of each shape are checked, and then those whose number is a power of two. */
#define FIRST_LAUNCHES 3

static uint64_t
shape_key(const struct kernels_launch *shape)
{
    uint64_t key = dlf_mix(0, shape->dynamic_shared);

    for (size_t i = 0; i < 3; i++)
        key = dlf_mix(dlf_mix(key, shape->grid[i]), shape->block[i]);
    return key * 2 + 1;
}

/* Each test gets its own first launches, and its own reports. */
static void
follow_resets(struct function *function)
{
    if (function->epoch == dlf_state()->epoch)
        return;
    function->epoch = dlf_state()->epoch;
    dls_map_clear(&function->launch_counts);
    dls_map_clear(&function->findings);
}

bool
launch_is_checked(const struct launch *launch)
{
    enum dlf_kernel_checks choice = dlf_state()->options.kernel_checks;
    struct dls_map *counts = &launch->function->launch_counts;
    uint64_t key = shape_key(&launch->shape);

    if (choice == DLF_KERNEL_CHECKS_OFF || dlf_check_mode() == DLASHIM_CHECK_OFF)
        return false;
    follow_resets(launch->function);

    uintptr_t number = (uintptr_t)dls_map_remove(counts, key) + 1;

    if (dls_map_reserve(counts))
        dls_map_put(counts, key, (void *)number);
    return choice == DLF_KERNEL_CHECKS_ALL || number <= FIRST_LAUNCHES ||
           (number & (number - 1)) == 0;
}

void
say_of_launch(dlashim_log_level level, enum dls_message id, struct dlf_site *launch,
              const char *text)
{
    dlf_add_side(launch, "the kernel was launched by");
    if (dlf_site_is_known(launch))
        dlf_say_as(level, id, "%s (launched at %s)", text, dlf_site_line(launch));
    else
        dlf_say_as(level, id, "%s", text);
}

void
function_report(struct function *function, const struct kernels_finding *finding,
                struct dlf_site *launch)
{
    static const enum dls_message ids[] = {
        [KERNELS_RACE] = MSG_RACE,
        [KERNELS_UNWRITTEN_READ] = MSG_UNWRITTEN_READ,
        [KERNELS_OVERRUN] = MSG_OUT_OF_BOUNDS,
        [KERNELS_UNEVEN_BARRIER] = MSG_BARRIER,
    };
    struct dlf_site *sites[DLS_COUNT(finding->places)];
    uint64_t key = dlf_mix(finding->key, dlf_is_site_allowed(ids[finding->kind], launch));

    for (size_t i = 0; i < DLS_COUNT(sites); i++)
        sites[i] =
            dlf_site_in_kernel(function->title, finding->places[i].file, finding->places[i].line);
    /* A kernel of Thrust's is the same for every caller, so there the launch tells findings apart.
     */
    if (finding->places[0].file && !sites[0])
        key = dlf_mix_text(key, dlf_site_place(launch));
    if (dls_map_get(&function->findings, key | 1))
        return;
    if (dls_map_reserve(&function->findings))
        dls_map_put(&function->findings, key | 1, function);

    char text[DLS_MESSAGE_MAX];

    dls_format(text, sizeof(text), "in kernel %s, %s", function->title, finding->text);
    dlf_add_side(sites[0], "the kernel was in");
    if (sites[1] != sites[0])
        dlf_add_side(sites[1], "its other threads were in");
    say_of_launch(finding->is_certain ? DLASHIM_LOG_WARNING : DLASHIM_LOG_NOTE, ids[finding->kind],
                  launch, text);
}
