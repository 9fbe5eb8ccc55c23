/* SPDX-License-Identifier: MIT */
/**
 * @file
 * C++ handles that release the objects of task.h. They need C++11, and never throw or allocate.
 *
 * The calls are still those of task.h: pass out() where one makes an object, and get() elsewhere.
 *
 *     dlashim::Device device;
 *     dlashim::Module network;
 *     cudlaStatus status = dlashim_device_new(0, CUDLA_STANDALONE, device.out());
 *
 *     if (status == cudlaSuccess)
 *         status = dlashim_module_load_file(device.get(), "net.dla", network.out());
 *
 * @since 1.1
 */
#ifndef DLASHIM_TASK_HPP
#define DLASHIM_TASK_HPP

#include <utility>

#include <dlashim/task.h>

/** The C++ handles. */
namespace dlashim
{

/**
 * One reference to an object, or none. A copy is another reference to the same object.
 *
 * As with std::shared_ptr, threads may share an object but not a handle that one of them changes.
 * The destructor of a device's last handle waits for its jobs, as dlashim_device_unref() does.
 *
 * @tparam Object the C type
 * @tparam ref the function that adds a reference
 * @tparam unref the function that drops one
 * @since 1.1
 */
template <typename Object, Object *(*ref)(Object *), void (*unref)(Object *)> class Handle
{
    /* It keeps the old object until the call has returned, since the call may use it or fail. */
    class Out
    {
      public:
        Out(Object **place) noexcept : place_(place), old_(*place)
        {
        }
        Out(const Out &) = delete;
        Out &operator=(const Out &) = delete;
        ~Out()
        {
            if (*place_ != old_)
                unref(old_);
        }
        operator Object **() const noexcept
        {
            return place_;
        }

      private:
        Object **place_;
        Object *old_;
    };

  public:
    /** Makes an empty handle. */
    Handle() noexcept = default;
    /** @param other the handle whose object gains a reference */
    Handle(const Handle &other) noexcept : object_(ref(other.object_))
    {
    }
    /** @param other the handle whose reference this one takes, and which is then empty */
    Handle(Handle &&other) noexcept : object_(other.release())
    {
    }
    /** Drops the reference. */
    ~Handle()
    {
        reset();
    }

    /**
     * Drops the present reference, and takes another.
     * @param other the handle to copy or move
     * @return this handle
     */
    Handle &operator=(Handle other) noexcept
    {
        std::swap(object_, other.object_);
        return *this;
    }

    /**
     * Takes over a reference from C code.
     * @param object a reference that the caller owns, or NULL
     * @return a handle that will drop it
     */
    static Handle adopt(Object *object) noexcept
    {
        Handle handle;

        handle.object_ = object;
        return handle;
    }

    /** @return the object, borrowed from this handle, or NULL */
    Object *get() const noexcept
    {
        return object_;
    }
    /** @return whether there is an object */
    explicit operator bool() const noexcept
    {
        return object_ != nullptr;
    }

    /**
     * If the call succeeds, the handle has the new object, and the old one is dropped at the end of
     * the statement. If it fails, the handle is unchanged.
     * @return the last argument for a call that makes an object; do not keep it
     */
    Out out() noexcept
    {
        return {&object_};
    }

    /** @return the reference, which the caller must now drop; the handle is then empty */
    Object *release() noexcept
    {
        Object *object = object_;

        object_ = nullptr;
        return object;
    }

    /** Drops the reference, and leaves the handle empty. */
    void reset() noexcept
    {
        unref(release());
    }

  private:
    Object *object_ = nullptr;
};

/** A handle of a dlashim_device. */
using Device = Handle<dlashim_device, dlashim_device_ref, dlashim_device_unref>;
/** A handle of a dlashim_module. */
using Module = Handle<dlashim_module, dlashim_module_ref, dlashim_module_unref>;
/** A handle of a dlashim_buffer. */
using Buffer = Handle<dlashim_buffer, dlashim_buffer_ref, dlashim_buffer_unref>;
/** A handle of a dlashim_sync. */
using Sync = Handle<dlashim_sync, dlashim_sync_ref, dlashim_sync_unref>;
/** A handle of a dlashim_task. */
using Task = Handle<dlashim_task, dlashim_task_ref, dlashim_task_unref>;
/** A handle of a dlashim_job. */
using Job = Handle<dlashim_job, dlashim_job_ref, dlashim_job_unref>;

} // namespace dlashim

#endif
