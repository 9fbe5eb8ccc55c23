"""The package's objects: their lifetimes, their waits, and what they refuse."""

import ctypes
import itertools
import pickle
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dlashim

FRAME = np.arange(30, dtype=np.float32).reshape(1, 2, 3, 5)


class Rig:
    """A task whose output is an echo of FRAME."""

    def __init__(self, dla, loadable, mode, engine=0):
        dla.configure(outputs="echo")
        self.device = dlashim.Device(engine, mode)
        self.net = self.device.load(loadable)
        self.task = self.net.task()
        self.input, self.output = self.device.allocate(384), self.device.allocate(384)
        self.input.write(self.net.inputs[0].pack(FRAME))
        self.task.bind(self.net.inputs[0], self.input)
        self.task.bind("out", self.output)

    def has_result(self):
        return np.array_equal(self.net.outputs[0].unpack(self.output.read()), FRAME)


@pytest.fixture
def rig(dla, loadable, mode):
    return Rig(dla, loadable, mode)


@pytest.fixture
def standalone(dla, loadable):
    return Rig(dla, loadable, "standalone")


@pytest.fixture
def net(dla, loadable):
    dla.configure(outputs="echo")
    return dlashim.Device().load(loadable.read_bytes())


def test_tensors(dla, net):
    (tensor,) = net.inputs
    assert (tensor.name, tensor.shape, tensor.dtype) == ("in", (1, 2, 3, 5), np.float16)
    assert (tensor.format, tensor.size, tensor.scale) == ("dla_linear", 384, None)
    net.run({"in": FRAME})
    padded = np.zeros((1, 2, 3, 32), np.float16)
    padded[..., :5] = FRAME
    assert dla.last_input(0) == padded.tobytes()


def test_a_name_may_have_its_apostrophe(net):
    outputs = net.run({"in'": FRAME})
    assert outputs["out'"] is outputs["out"]
    with pytest.raises(KeyError, match="no output 'x'; use one of 'out'"):
        outputs["x"]


@pytest.mark.parametrize(
    "frame",
    [FRAME.astype(">f8"), FRAME.astype(np.float16), np.asfortranarray(FRAME), FRAME.tolist()],
)
def test_any_float_array_will_do(net, frame):
    np.testing.assert_array_equal(net.run({"in": frame})["out"], FRAME)


def test_results_are_not_overwritten_by_the_next_run(net):
    first = net.run({"in": FRAME})
    net.run({"in": -FRAME})
    np.testing.assert_array_equal(first["out"], FRAME)


@pytest.mark.parametrize(
    ("inputs", "kind", "words"),
    [
        ({"in": FRAME[0]}, ValueError, r"'in' has the shape \(1, 2, 3, 5\), not \(2, 3, 5\)"),
        ({"in": FRAME.transpose(0, 2, 3, 1)}, ValueError, "pass a dense NCHW array"),
        ({"in": FRAME.astype(np.uint8)}, TypeError, "'in' takes floats, not uint8"),
        ({"in": None}, TypeError, "takes floats, not object"),
        ({"x": FRAME}, ValueError, "no input 'x'; use 'in'"),
        ({"in": FRAME, "in'": FRAME}, ValueError, "'in' is given twice"),
        ({}, ValueError, "no array for 'in'"),
        (FRAME, TypeError, "must be a mapping, not ndarray"),
    ],
)
def test_wrong_inputs(dla, net, inputs, kind, words):
    with pytest.raises(kind, match=words):
        net.run(inputs)
    assert dla.tasks_submitted() == 0


def test_wrong_arguments(rig):
    for call, kind, words in [
        (lambda: dlashim.Device(0, "cuda"), ValueError, "use 'hybrid' or 'standalone'"),
        (lambda: dlashim.Device(-1), ValueError, "the engine cannot be -1"),
        (lambda: dlashim.Device(2**64), ValueError, "the engine cannot be"),
        (lambda: rig.device.load("a\0b"), ValueError, "NUL"),
        (lambda: rig.task.bind("in", b""), TypeError, "must be a dlashim.Buffer"),
        (lambda: rig.task.bind(0, rig.input), ValueError, "not a tensor of the task's module"),
        (lambda: rig.net.run({"in": FRAME}, timeout=-1), ValueError, "timeout cannot be -1"),
        (lambda: rig.net.outputs[0].unpack(bytes(60)), ValueError, "384 bytes with its padding"),
        (lambda: rig.device.sync("gpu"), ValueError, "use 'dla' or 'cpu'"),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_an_error_has_the_status_and_dlashims_sentence(dla, rig):
    for call, message_id, status in [
        (lambda: rig.task.bind("in", rig.device.allocate(64)), "buffer-too-small", 1),
        (lambda: rig.task.bind("x", rig.input), "bad-argument", 1),
        (lambda: dlashim.Device(0, rig.device.mode).load(b"not a loadable"), "bad-loadable", 7),
        (lambda: rig.device.load("absent.dla"), "file-error", 5),
    ]:
        with dla.expect(message_id) as messages, pytest.raises(dlashim.Error) as caught:
            call()
        copy = pickle.loads(pickle.dumps(caught.value))
        assert (copy.status, str(copy)) == (status, messages[0].text)


def test_objects_close_in_any_order(dla, loadable, mode):
    dla.configure(complete="lazy")
    for order in itertools.permutations(["device", "net", "task", "input", "job"]):
        rig = Rig(dla, loadable, mode)
        rig.job = rig.task.submit()
        rig.output.close()
        for name in order:
            assert dla.live("device") == 1
            getattr(rig, name).close()
        assert dla.live() == 0
    assert dla.tasks_ended() == 120


def test_the_collector_closes_objects(dla, loadable, mode):
    rig = Rig(dla, loadable, mode)
    rig.net.run({"in": FRAME})
    job = rig.task.submit()
    del rig
    job.wait()
    del job
    assert dla.live() == 0


def test_a_module_outlives_its_device(rig):
    rig.device.close()
    rig.device.close()
    np.testing.assert_array_equal(rig.net.run({"in": FRAME})["out"], FRAME)
    with pytest.raises(dlashim.Error, match="the device is closed"):
        rig.device.allocate(64)
    rig.net.close()
    with pytest.raises(dlashim.Error, match="the module is closed"):
        rig.net.run({"in": FRAME})


def test_a_timeout_leaves_the_job_pending(dla, rig):
    dla.hold()
    job = rig.task.submit()
    assert not job.poll()
    with pytest.raises(TimeoutError, match="has not ended after 0.01 s"):
        job.wait(0.01)
    with pytest.raises(dlashim.Timeout, match="0 of 1 tasks"):
        dla.wait_ended(timeout=0)
    dla.step()
    dla.wait_ended(0, 1)
    job.wait(30)
    assert job.poll() and rig.has_result()


def test_a_run_after_a_timeout_has_buffers_of_its_own(dla, rig):
    dla.hold()
    with pytest.raises(dlashim.Timeout):
        rig.net.run({"in": -FRAME}, timeout=0)
    dla.release()
    np.testing.assert_array_equal(rig.net.run({"in": FRAME})["out"], FRAME)


def test_other_threads_run_during_a_wait_and_may_close_the_job(dla, rig):
    dla.hold()
    job = rig.task.submit()
    helper = threading.Timer(0.05, lambda: (job.close(), dla.release()))
    helper.start()
    job.wait()
    helper.join()
    assert rig.has_result()


def test_threads_share_a_module(rig):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda n: rig.net.run({"in": FRAME + n})["out"], range(100))
        for n, result in enumerate(results):
            np.testing.assert_array_equal(result, FRAME + n)


def test_registered_memory_keeps_its_owner_until_the_job_ends(dla, loadable):
    class Owner:
        pass

    rig, owner, address = Rig(dla, loadable, "hybrid"), Owner(), ctypes.c_uint64()
    assert ctypes.CDLL("libcuda.so.1").cuMemAlloc_v2(ctypes.byref(address), 384) == 0
    watched = weakref.ref(owner)
    rig.task.bind("out", rig.device.register(address.value, 384, owner))
    job = rig.task.submit()
    del owner, rig
    assert watched()
    job.wait()
    job.close()
    assert not watched()


def test_a_task_waits_for_the_cpu_and_signals_it(dla, standalone):
    gate = standalone.device.sync("cpu")
    with standalone.device.sync() as started, standalone.device.sync() as ended:
        standalone.task.add_signal(started, at_start=True)
        standalone.task.add_signal(ended)
    standalone.task.add_wait(gate.next_fence())
    dla.hold()
    job = standalone.task.submit()
    standalone.task.clear_signals()
    start, end = job.fence(0), job.fence(1)
    with pytest.raises(IndexError, match="the task had 2 signals"):
        job.fence(2)
    with pytest.raises(dlashim.Timeout):
        start.wait(0.01)
    gate.signal()
    start.wait(30)
    with pytest.raises(dlashim.Timeout):
        end.wait(0)
    dla.release()
    end.wait()
    assert standalone.has_result()
    for each in [*vars(standalone).values(), gate, job, start, end]:
        each.close()
    assert dla.live() == 0


def test_two_engines_in_a_chain(dla, loadable, mode):
    first, second = Rig(dla, loadable, mode, 0), Rig(dla, loadable, mode, 1)
    second.task.bind("in", first.output.share(second.device))
    second.input.close()
    dla.hold(0)
    job = second.task.submit(after=[first.task.submit()])
    with pytest.raises(dlashim.Timeout):
        job.wait(0.01)
    dla.release(0)
    job.wait()
    assert second.has_result()


def test_fences_are_refused_where_they_do_not_belong(standalone):
    with pytest.raises(dlashim.Error, match="hybrid mode, which has no fences"):
        dlashim.Device().sync()
    with pytest.raises(dlashim.Error, match="the DLA signals this sync object"):
        standalone.device.sync().signal()


def test_options(dla):
    assert dlashim.device_count() == 2
    dla.configure(profile="orin-nx")
    assert dlashim.device_count() == 1
    with dla.expect("bad-option"), pytest.raises(dlashim.Error, match="use eager or lazy"):
        dla.configure(complete="late")
    with pytest.raises(dlashim.Error, match="cuda is fake for this process"):
        dla.configure(cuda="real")
    with pytest.raises(TypeError, match="onnx cannot be a int"):
        dla.configure(onnx=3)


def test_importing_selects_nothing(run):
    script = """if True:
        import os
        before = dict(os.environ)
        import dlashim.pytest_plugin, sys
        assert "numpy" not in sys.modules
        from dlashim import *
        assert os.environ == before and "/dlashim/lib" not in open("/proc/self/maps").read()
        try:
            Device()
        except Error as error:
            print(error.status, error)
        assert "fake" not in open("/proc/self/maps").read()
    """
    assert "15 cudlaCreateDevice: no " in run(sys.executable, "-c", script)


def test_activating_reaches_children_and_the_exit_is_quiet(run, loadable):
    child = f"""if True:
        import dlashim, numpy
        net = dlashim.Device().load({str(loadable)!r})
        print("sum", net.run({{"in": numpy.ones((1, 2, 3, 5))}})["out"].sum())
    """
    script = f"""if True:
        import dlashim, subprocess, sys
        dlashim.activate(outputs="echo")
        subprocess.run([sys.executable, "-c", {child!r}], check=True)
        exec({child!r})
    """
    output = run(sys.executable, "-X", "dev", "-c", script, DLASHIM_LOG="error")
    assert output == "sum 30.0\n" * 2


def test_runs_on_two_engines_do_not_take_turns(dla, loadable, mode):
    dla.configure(outputs="echo")
    dla.hold(0)
    stuck, free = (Rig(dla, loadable, mode, engine) for engine in (0, 1))
    # In hybrid mode, this job is on the legacy default stream.
    job = stuck.task.submit()
    for _ in range(2):
        with pytest.raises(dlashim.Timeout):
            stuck.net.run({"in": FRAME}, timeout=0.005)
        assert np.array_equal(free.net.run({"in": FRAME}, timeout=60)["out"], FRAME)
    assert dla.tasks_ended(0) == 0
    dla.release()
    job.wait()


def test_a_module_that_is_closed_during_a_run_frees_its_device(dla, loadable, mode):
    dla.hold()
    with dlashim.Device(0, mode) as device, device.load(loadable) as net:
        thread = threading.Thread(target=net.run, args=[{"in": FRAME}])
        thread.start()
        while not dla.tasks_submitted():
            time.sleep(0.001)
    dla.release()
    thread.join()
    assert dla.live() == 0


def test_values_that_do_not_fit_are_told_of(dla, synth, loadable):
    form = "int8:dla_linear:1x2x3x5"
    scales = {"in": 0.25, "out": 0.25}
    net = dlashim.Device(0).load(synth(f"--input=in:{form}", f"--output=out:{form}"), scales)
    with pytest.raises(ValueError, match="cannot hold NaN; replace the 1 "):
        net.run({"in": np.where(FRAME == 7, np.nan, FRAME)})
    assert dla.tasks_submitted() == 0
    net.run({"in": FRAME + 3})
    dlashim.Device(1).load(loadable).inputs[0].pack(np.where(FRAME == 7, np.nan, FRAME * 2300))
    net.run({"in": FRAME + 5})
    notes = [message.text for message in dla.messages if message.id == "out-of-range"]
    assert [note.split(" values")[0] for note in notes] == ["1 of 30", "2 of 30"]
