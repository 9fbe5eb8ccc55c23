/*
 * A GoogleTest suite on the fakes' control API. Copy the fixture, and put your own code in place of
 * Detector.
 *
 *     c++ gtest_suite.cpp -o suite $(pkg-config --cflags --libs dlashim dlashim-fake gtest_main)
 *     dlashim synth -o net.dla --input in:int8:chw32:1x32x4x4 --output out:int8:chw32:1x32x2x2
 *     dlashim run --strict -- ./suite
 */
#include <vector>

#include <dlashim/fake.h>
#include <dlashim/task.hpp>
#include <gtest/gtest.h>

namespace
{

/* The code under test. It knows nothing of the fakes. */
class Detector
{
  public:
    cudlaStatus open(const char *loadable)
    {
        cudlaStatus status = dlashim_device_new(0, CUDLA_STANDALONE, device_.out());

        if (status == cudlaSuccess)
            status = dlashim_module_load_file(device_.get(), loadable, network_.out());
        if (status == cudlaSuccess)
            status = dlashim_task_new(network_.get(), task_.out());
        if (status == cudlaSuccess)
            status = allocate(DLASHIM_INPUT, input_);
        if (status == cudlaSuccess)
            status = allocate(DLASHIM_OUTPUT, output_);
        return status;
    }

    cudlaStatus start(uint8_t brightness)
    {
        std::vector<uint8_t> image(dlashim_buffer_size(input_.get()), brightness);
        cudlaStatus status = dlashim_buffer_write(input_.get(), image.data(), image.size());

        if (status != cudlaSuccess)
            return status;
        return dlashim_task_submit(task_.get(), nullptr, 0, job_.out());
    }

    cudlaStatus wait(int64_t timeout_us)
    {
        return dlashim_job_wait(job_.get(), timeout_us);
    }
    uint8_t score() const
    {
        return *static_cast<uint8_t *>(dlashim_buffer_memory(output_.get()));
    }

  private:
    cudlaStatus allocate(dlashim_tensor_kind kind, dlashim::Buffer &buffer)
    {
        const cudlaModuleTensorDescriptor *tensor = dlashim_module_tensor(network_.get(), kind, 0);
        cudlaStatus status = dlashim_buffer_new(device_.get(), tensor->size, 0, buffer.out());

        if (status != cudlaSuccess)
            return status;
        return dlashim_task_bind(task_.get(), tensor->name, buffer.get());
    }

    dlashim::Device device_;
    dlashim::Module network_;
    dlashim::Task task_;
    dlashim::Buffer input_;
    dlashim::Buffer output_;
    dlashim::Job job_;
};

/* Each test gets fresh fakes, and fails if it leaks or draws a message that it did not expect. */
class OnTheFakes : public testing::Test
{
  protected:
    void SetUp() override
    {
        dlashim_fake_reset();
        ASSERT_EQ(dlashim_fake_configure("outputs=echo,complete=lazy"), cudlaSuccess);
    }

    void TearDown() override
    {
        if (expected_) {
            EXPECT_GT(dlashim_fake_messages(expected_), 0U) << expected_ << " never came";
            EXPECT_EQ(dlashim_fake_messages(nullptr), dlashim_fake_messages(expected_));
        } else {
            EXPECT_EQ(dlashim_fake_messages(nullptr), 0U);
        }
        EXPECT_EQ(dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT), 0U);
        dlashim_fake_destroy_all();
    }

    /* The message must come, and then does not fail `dlashim run --strict`. */
    void expect_message(const char *id)
    {
        ASSERT_EQ(dlashim_fake_allow(id), cudlaSuccess);
        expected_ = id;
    }

  private:
    const char *expected_ = nullptr;
};

TEST_F(OnTheFakes, AFrameReachesTheDlaAndComesBack)
{
    Detector detector;
    uint8_t seen = 0;

    ASSERT_EQ(detector.open("net.dla"), cudlaSuccess);
    ASSERT_EQ(detector.start(42), cudlaSuccess);
    ASSERT_EQ(detector.wait(DLASHIM_FOREVER), cudlaSuccess);
    EXPECT_EQ(detector.score(), 42);
    EXPECT_GT(dlashim_fake_last_input(0, &seen, 1), 0U);
    EXPECT_EQ(seen, 42);
}

TEST_F(OnTheFakes, AFailedTaskIsReported)
{
    Detector detector;

    ASSERT_EQ(dlashim_fake_fail("task", 1, cudlaErrorDlaErrNoMem), cudlaSuccess);
    ASSERT_EQ(detector.open("net.dla"), cudlaSuccess);
    ASSERT_EQ(detector.start(42), cudlaSuccess);
    EXPECT_EQ(detector.wait(DLASHIM_FOREVER), cudlaErrorDlaErrNoMem);
}

TEST_F(OnTheFakes, ASlowTaskOutlastsAShortWait)
{
    Detector detector;

    ASSERT_EQ(detector.open("net.dla"), cudlaSuccess);
    ASSERT_EQ(dlashim_fake_hold(0), cudlaSuccess);
    EXPECT_EQ(detector.start(42), cudlaSuccess);
    EXPECT_EQ(detector.wait(2000), DLASHIM_PENDING);
    ASSERT_EQ(dlashim_fake_release(0), cudlaSuccess);
    EXPECT_EQ(detector.wait(DLASHIM_FOREVER), cudlaSuccess);
}

TEST_F(OnTheFakes, ReadingBeforeTheWaitIsARace)
{
    Detector detector;

    expect_message("race");
    ASSERT_EQ(detector.open("net.dla"), cudlaSuccess);
    ASSERT_EQ(detector.start(42), cudlaSuccess);
    EXPECT_EQ(detector.score(), DLASHIM_FAKE_POISON);
    EXPECT_EQ(detector.wait(DLASHIM_FOREVER), cudlaSuccess);
}

} // namespace
