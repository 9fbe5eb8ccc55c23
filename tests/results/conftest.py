"""Builds models and loadables, and runs them on the fake in this process."""

import ctypes as c
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
TOOL = BUILD / "tools/dlashim"
LOG = c.CFUNCTYPE(None, c.c_void_p, c.c_int, c.c_char_p, c.c_char_p)
LANES = {"dla_linear": 1, "dla_hwc4": 4, "chw16": 16, "chw32": 32}


class Refused(Exception):
    """The text is that of the messages, each with its ID."""


class Tensor:
    """A SPEC, with a layout that owes nothing to the library's."""

    def __init__(self, spec, scale=1.0):
        self.spec, self.scale = spec, np.float32(scale)
        self.name, kind, layout, shape = spec.rsplit(":", 3)
        self.type = np.dtype({"fp16": np.float16, "int8": np.int8, "uint8": np.uint8}[kind])
        n, channels, h, w = self.shape = tuple(map(int, shape.split("x")))
        lanes = LANES[layout]
        pixel = lanes * self.type.itemsize
        self.padded = (
            n,
            -(-channels // lanes),
            h,
            w if lanes > 4 else w + -w % (64 // pixel),
            lanes,
        )
        self.size = int(np.prod(self.padded)) * self.type.itemsize

    def pack(self, values):
        n, groups, h, w, lanes = self.padded
        dense = np.zeros((n, groups * lanes, h, w), self.type)
        if self.type == np.int8:
            values = np.clip(np.rint(values / self.scale), -128, 127)
        dense[:, : self.shape[1], :, : self.shape[3]] = values.reshape(self.shape)
        return dense.reshape(n, groups, lanes, h, w).transpose(0, 1, 3, 4, 2).tobytes()

    def unpack(self, data):
        n, groups, h, w, lanes = self.padded
        dense = np.frombuffer(data, self.type).reshape(self.padded).transpose(0, 1, 4, 2, 3)
        dense = dense.reshape(n, groups * lanes, h, w)[:, : self.shape[1], :, : self.shape[3]]
        return dense.astype(np.float32) * self.scale

    def random(self, seed=0):
        """Values that the tensor holds exactly."""
        values = np.random.default_rng(seed).uniform(-1, 1, self.shape).astype(np.float32)
        return self.unpack(self.pack(values))


class Network:
    def __init__(self, fake, loadable, mode, in_place):
        self.fake = fake
        self.device, self.module, self.task = c.c_void_p(), c.c_void_p(), c.c_void_p()
        self.buffers = [[], []]
        fake.networks.append(self)
        fake.call("device_new", c.c_uint64(0), int(mode == "standalone"), c.byref(self.device))
        fake.call("module_load_file", self.device, bytes(loadable.path), c.byref(self.module))
        fake.call("task_new", self.module, c.byref(self.task))
        self.inputs, self.outputs = loadable.inputs, loadable.outputs
        for kind, setter in enumerate(["task_set_input", "task_set_output"]):
            for index, tensor in enumerate([self.inputs, self.outputs][kind]):
                buffer = c.c_void_p()
                fake.call("buffer_new", self.device, c.c_size_t(tensor.size), 0, c.byref(buffer))
                self.buffers[kind].append(buffer)
                fake.call(setter, self.task, index, self.buffers[0][index] if in_place else buffer)
        self.results = self.buffers[0 if in_place else 1]

    def run_raw(self, *inputs):
        for buffer, data in zip(self.buffers[0], inputs, strict=False):
            self.fake.call("buffer_write", buffer, data, c.c_size_t(len(data)))
        job = c.c_void_p()
        self.fake.call("task_submit", self.task, None, 0, c.byref(job))
        try:
            self.fake.call("job_wait", job, c.c_int64(-1))
        finally:
            self.fake.shim.dlashim_job_unref(job)
        outputs = [c.create_string_buffer(tensor.size) for tensor in self.outputs]
        for buffer, data in zip(self.results, outputs, strict=True):
            self.fake.call("buffer_read", buffer, data, c.c_size_t(len(data)))
        return [data.raw for data in outputs]

    def run(self, *inputs):
        outputs = self.run_raw(
            *(t.pack(values) for t, values in zip(self.inputs, inputs, strict=True))
        )
        return [tensor.unpack(data) for tensor, data in zip(self.outputs, outputs, strict=True)]

    def close(self):
        for buffer in self.buffers[0] + self.buffers[1]:
            self.fake.shim.dlashim_buffer_unref(buffer)
        self.fake.shim.dlashim_task_unref(self.task)
        self.fake.shim.dlashim_module_unref(self.module)
        self.fake.shim.dlashim_device_unref(self.device)


class Fake:
    Refused = Refused

    def __init__(self):
        self.shim = c.CDLL(str(BUILD / "src/libdlashim.so"))
        self.control = c.CDLL(str(BUILD / "stubs/libdlashim-fake.so"))
        self.networks, self.said = [], []
        self.log = LOG(lambda _, level, key, text: self.said.append(b"[%s] %s" % (key, text)))
        self.call("set_backend_path", b"fake")
        self.shim.dlashim_set_log_callback(self.log, None)

    def call(self, name, *arguments):
        if status := getattr(self.shim, "dlashim_" + name)(*arguments):
            raise Refused(f"status {status}: " + b"\n".join(self.said).decode())

    def load(self, loadable, options="", mode="hybrid", in_place=False):
        assert self.control.dlashim_fake_configure(options.encode()) == 0
        return Network(self, loadable, mode, in_place)

    def refusal(self, loadable, options):
        with pytest.raises(Refused, match=r"\[bad-outputs\]") as caught:
            self.load(loadable, options)
        return str(caught.value)


@pytest.fixture(scope="session")
def loaded_fake():
    return Fake()


@pytest.fixture
def fake(loaded_fake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield loaded_fake
    while loaded_fake.networks:
        loaded_fake.networks.pop().close()
    loaded_fake.control.dlashim_fake_reset()
    loaded_fake.said.clear()


@pytest.fixture
def loadable(tmp_path):
    class Loadable:
        """Each tensor is a SPEC, or a SPEC and a scale."""

        def __init__(self, inputs, outputs, name="net.dla"):
            self.path = tmp_path / name
            self.inputs, self.outputs = (
                [Tensor(t) if isinstance(t, str) else Tensor(*t) for t in tensors]
                for tensors in (inputs, outputs)
            )
            command = [TOOL, "synth", "-o", self.path]
            command += [word for t in self.inputs for word in ("--input", t.spec)]
            command += [word for t in self.outputs for word in ("--output", t.spec)]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    return Loadable


@pytest.fixture
def model(tmp_path):
    if not (BUILD / "stubs/formats/onnx/libonnxruntime.so.1").exists():
        pytest.skip("the build has no ONNX Runtime; run scripts/get-onnxruntime, then reconfigure")

    def save(text, name="net.onnx", weights=None, rename=None, opset=17, **saving):
        """`text` is a graph in ONNX's own syntax, which has no room for odd names."""
        graph = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> net {text}')
        for key, values in (weights or {}).items():
            graph.graph.initializer.append(onnx.numpy_helper.from_array(values, key))
        for old, new in (rename or {}).items():
            for tensor in [*graph.graph.input, *graph.graph.output]:
                tensor.name = new if tensor.name == old else tensor.name
            for names in [n for node in graph.graph.node for n in (node.input, node.output)]:
                names[:] = [new if name == old else name for name in names]
        onnx.save(graph, tmp_path / name, **saving)
        return tmp_path / name

    return save


@pytest.fixture
def tool(tmp_path):
    def run(*words, status=0, **options):
        done = subprocess.run(
            [TOOL, *map(str, words)], cwd=tmp_path, capture_output=True, text=True, **options
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    run.build = BUILD
    return run


@pytest.fixture
def check():
    def run(path, *words):
        """Returns the report of `dlashim check`, with the verdict of each rule that was broken."""
        done = subprocess.run([TOOL, "check", "--json", path, *words], capture_output=True)
        assert done.returncode in (0, 3), done.stderr
        report = json.loads(done.stdout)
        assert (done.returncode == 3) == (report["verdict"] == "refused")
        holders = [report, *report["nodes"]]
        report["broken"] = {o["rule"]: o["verdict"] for h in holders for o in h["obstacles"]}
        return report

    return run
