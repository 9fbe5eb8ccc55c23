/* Which calls wait, and which streams wait for which. */
#include "behaviour.h"

static int
copy(void *to, const void *from)
{
    return cudaMemcpy(to, from, 64, cudaMemcpyDefault);
}

static int
copy_on(cudaStream_t stream, void *to, const void *from)
{
    return cudaMemcpyAsync(to, from, 64, cudaMemcpyDefault, stream);
}

/* Records an event on the stream, and waits for that. */
static int
pass_through(cudaStream_t stream, cudaEvent_t event)
{
    OK(cudaEventRecord(event, stream));
    return cudaEventSynchronize(event);
}

static void
a_free_waits_for_the_whole_device(void)
{
    uint8_t *device = new_device_memory(), *managed = new_managed_memory();
    uint8_t *pinned = new_pinned_memory(), *registered = new_pageable_memory();
    cudaStream_t unrelated = new_stream();

    OK(cudaHostRegister(registered, SIZE, 0));
    MEASURED_WAITS(unrelated, cudaFree(device));
    MEASURED_WAITS(unrelated, cudaFree(managed));
    MEASURED_WAITS(unrelated, cudaFreeHost(pinned));
    MEASURED_WAITS(unrelated, cudaHostUnregister(registered));
    MEASURED_RETURNS(unrelated, cudaFree(NULL));
}

static void
a_result_can_be_read_once_its_source_is_freed(void)
{
    uint8_t *device = new_device_memory(), *pinned = new_pinned_memory();
    cudaStream_t stream = new_stream();

    OK(cudaMemsetAsync(device, 7, SIZE, stream));
    stall_briefly(stream);
    OK(copy_on(stream, pinned, device));
    OK(cudaStreamDestroy(stream));
    OK(cudaFree(device));
    MEASURED(*pinned, 7);
}

static void
a_plain_copy_waits_unless_it_is_within_the_device(void)
{
    uint8_t *device = new_device_memory(), *managed = new_managed_memory();
    uint8_t *pinned = new_pinned_memory(), *pageable = new_pageable_memory();
    cudaStream_t blocking = new_blocking_stream(), unrelated = new_stream();

    OK(cudaMemset(device, 0, SIZE));
    OK(copy(managed, device));
    OK(copy(device + 64, device));
    MEASURED_WAITS(blocking, copy(device, pageable));
    MEASURED_WAITS(blocking, copy(device, pinned));
    MEASURED_WAITS(blocking, copy(pinned, device));
    MEASURED_WAITS(blocking, copy(managed, device));
    MEASURED_WAITS(blocking, copy(device, managed));
    MEASURED_WAITS(blocking, copy(managed + 64, managed));
    MEASURED_RETURNS(blocking, copy(device + 64, device));
    MEASURED_RETURNS(unrelated, copy(pageable, device));
}

static void
an_asynchronous_copy_waits_within_the_host_or_for_pageable_bytes(void)
{
    uint8_t *device = new_device_memory(), *managed = new_managed_memory();
    uint8_t *pinned = new_pinned_memory(), *pageable = new_pageable_memory();
    cudaStream_t stream = new_stream();

    OK(cudaMemsetAsync(device, 0, SIZE, stream));
    OK(copy_on(stream, managed, device));
    MEASURED_WAITS(stream, copy_on(stream, pageable, device));
    MEASURED_WAITS(stream, copy_on(stream, pinned + 64, pinned));
    MEASURED_WAITS(stream, copy_on(stream, pinned, pageable));
    MEASURED_WAITS(stream,
                   cudaMemcpy2DAsync(pageable, 8, device, 64, 8, 2, cudaMemcpyDefault, stream));
    MEASURED_RETURNS(stream, copy_on(stream, pinned, device));
    MEASURED_RETURNS(stream, copy_on(stream, device, pageable));
    MEASURED_RETURNS(stream, copy_on(stream, managed, device));
    MEASURED_RETURNS(stream, copy_on(stream, pinned, managed));
}

static void
a_plain_fill_waits_if_the_host_can_see_the_memory(void)
{
    uint8_t *device = new_device_memory(), *managed = new_managed_memory();
    uint8_t *pinned = new_pinned_memory();
    cudaStream_t blocking = new_blocking_stream();

    /* A real driver loads the kernel for each kind of fill at its first use, and waits then. */
    OK(cudaMemset(device, 0, 64));
    OK(cudaMemset2D(device, 64, 0, 8, 2));
    MEASURED_WAITS(blocking, cudaMemset(pinned, 0, 64));
    MEASURED_WAITS(blocking, cudaMemset(managed, 0, 64));
    MEASURED_WAITS(blocking, cudaMemset2D(managed, 64, 0, 8, 2));
    MEASURED_RETURNS(blocking, cudaMemset(device, 0, 64));
    MEASURED_RETURNS(blocking, cudaMemset2D(device, 64, 0, 8, 2));
    MEASURED_RETURNS(blocking, cudaMemsetAsync(pinned, 0, 64, blocking));
}

static void
the_legacy_stream_is_ordered_with_blocking_streams_alone(void)
{
    cudaStream_t first = new_blocking_stream(), second = new_blocking_stream();
    cudaStream_t unrelated = new_stream();
    cudaEvent_t event = new_event();

    MEASURED_WAITS(first, pass_through(NULL, event));
    MEASURED_WAITS(first, cudaStreamSynchronize(NULL));
    MEASURED_WAITS(NULL, pass_through(first, event));
    MEASURED_WAITS(first, cudaEventRecord(event, NULL) || pass_through(second, event));
    MEASURED_RETURNS(first, pass_through(second, event));
    MEASURED_RETURNS(NULL, cudaStreamSynchronize(first));
    MEASURED_RETURNS(NULL, pass_through(unrelated, event));
    MEASURED_RETURNS(unrelated, pass_through(NULL, event));
    /* Asking about the legacy stream joins no two others. */
    MEASURED_RETURNS(first,
                     cudaStreamQuery(NULL) != cudaErrorNotReady || pass_through(second, event));
}

static void
a_destroyed_stream_keeps_its_place_in_the_order(void)
{
    cudaStream_t blocking = new_blocking_stream(), first = new_stream(), second = new_stream();
    cudaEvent_t event = new_event();

    MEASURED_WAITS(blocking, cudaStreamDestroy(blocking) || pass_through(NULL, event));
    MEASURED_RETURNS(first, cudaStreamDestroy(first) || pass_through(NULL, event));
    MEASURED_WAITS(second, cudaStreamDestroy(second) || cudaDeviceSynchronize());
}

static void
wait_for_own_stream(void)
{
    OK(cudaStreamQuery(cudaStreamPerThread));
    OK(cudaStreamSynchronize(cudaStreamPerThread));
}

static void
a_threads_own_stream_is_ordered_with_the_legacy_stream_alone(void)
{
    cudaStream_t blocking = new_blocking_stream();
    cudaEvent_t event = new_event();

    MEASURED_WAITS(NULL, pass_through(cudaStreamPerThread, event));
    MEASURED_WAITS(cudaStreamPerThread, pass_through(NULL, event));
    MEASURED_RETURNS(blocking, pass_through(cudaStreamPerThread, event));
    MEASURED_RETURNS(cudaStreamPerThread, pass_through(blocking, event));
    MEASURED_RETURNS(cudaStreamPerThread, (on_another_thread(wait_for_own_stream), 0));
}

const struct test_case order_cases[] = {
    CASE(a_free_waits_for_the_whole_device),
    CASE(a_result_can_be_read_once_its_source_is_freed),
    CASE(a_plain_copy_waits_unless_it_is_within_the_device),
    CASE(an_asynchronous_copy_waits_within_the_host_or_for_pageable_bytes),
    CASE(a_plain_fill_waits_if_the_host_can_see_the_memory),
    CASE(the_legacy_stream_is_ordered_with_blocking_streams_alone),
    CASE(a_destroyed_stream_keeps_its_place_in_the_order),
    CASE(a_threads_own_stream_is_ordered_with_the_legacy_stream_alone),
    {0},
};
