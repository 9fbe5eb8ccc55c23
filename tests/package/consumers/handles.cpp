/* dlashim/task.hpp, judged by what is live in the fakes. It takes a loadable's path. */
#undef NDEBUG
#include <cassert>
#include <utility>

#include <dlashim/fake.h>
#include <dlashim/task.hpp>

namespace
{

uint64_t
live_devices()
{
    return dlashim_fake_live(DLASHIM_FAKE_DEVICE);
}

dlashim::Device
open_device()
{
    dlashim::Device device;
    cudlaStatus status = dlashim_device_new(0, CUDLA_STANDALONE, device.out());

    assert(status == cudlaSuccess);
    return device;
}

void
a_copy_is_another_reference()
{
    dlashim::Device first = open_device();
    dlashim::Device copy = first;

    assert(copy.get() == first.get());
    first.reset();
    assert(!first && copy && live_devices() == 1);
    copy = first;
    assert(!copy && live_devices() == 0);
}

void
assigning_drops_the_old_object()
{
    dlashim::Device device = open_device();
    dlashim::Device &same = device;

    device = open_device();
    device = same;
    device = std::move(same);
    assert(device && live_devices() == 1);
}

void
out_replaces_only_on_success()
{
    dlashim::Device device = open_device();
    dlashim_device *old = device.get();

    dlashim_fake_allow("bad-argument");

    cudlaStatus status = dlashim_device_new(9, CUDLA_STANDALONE, device.out());

    assert(status != cudlaSuccess && device.get() == old);
    status = dlashim_device_new(1, CUDLA_STANDALONE, device.out());
    assert(status == cudlaSuccess && device.get() != old && live_devices() == 1);
}

void
a_reference_passes_to_c_and_back()
{
    dlashim_device *raw = open_device().release();

    assert(live_devices() == 1);
    dlashim::Device::adopt(raw).reset();
    assert(live_devices() == 0);
}

void
a_module_keeps_its_device(const char *loadable)
{
    dlashim::Module network;
    cudlaStatus status = dlashim_module_load_file(open_device().get(), loadable, network.out());

    assert(status == cudlaSuccess && live_devices() == 1);
}

} // namespace

int
main(int argc, char **argv)
{
    assert(argc == 2);
    a_copy_is_another_reference();
    assigning_drops_the_old_object();
    out_replaces_only_on_success();
    a_reference_passes_to_c_and_back();
    a_module_keeps_its_device(argv[1]);
    assert(dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT) == 0);
    return 0;
}
