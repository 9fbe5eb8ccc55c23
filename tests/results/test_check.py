"""`dlashim check` on whole models, on boards' logs, and on files that are no model."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"])
RELU = "(float[1,4,8,8] x) => (float[1,4,8,8] y) { y = Relu(x) }"
DETECTOR = """(float[1,4,96,96] x) => (float[1,4,9216] y) {
    features = Relu(x)
    flat = Reshape(features, to)
    scores = Sigmoid(flat)
    y = Add(scores, flat)
}"""


def verdicts(report):
    return {node["name"]: node["verdict"] for node in report["nodes"]}


@pytest.fixture
def detector(model):
    return model(DETECTOR, weights={"to": np.array([1, 4, -1])})


def test_a_refusal_names_the_node_the_limit_its_value_and_the_cure(model, tool):
    text = "(float[1,4,32,32] x) => (float[] y) { y = MaxPool<kernel_shape=[13,13]>(x) }"
    assert tool("check", model(text), status=3).stdout.splitlines()[:3] == [
        "refused [pool-window] A pool's window is at most 8, and not dilated.",
        '  MaxPool "node_of_y": it is 13',
        "  Cure: Pool in several steps.",
    ]


def test_a_pass_promises_nothing(model, tool):
    assert "only a board can promise" in tool("check", model(RELU)).stdout


def test_echoes_are_counted_under_their_cause(detector, tool, check):
    said = tool("check", detector, status=3).stdout
    assert "(2 later nodes follow from it)" in said
    assert "node_of_scores" not in said
    assert check(detector)["nodes"][2]["obstacles"][0]["echo_of"] == "node_of_flat"


@pytest.mark.parametrize("name", ["features", "a\"b\\c\n\x1b[2J'é"])
def test_the_line_of_the_cut_makes_a_model_that_passes(model, tool, check, name):
    path = model(DETECTOR, weights={"to": np.array([1, 4, -1])}, rename={"features": name})
    cut = check(path)["cut"]
    said = tool("check", path, status=3).stdout
    assert cut["outputs"] == [name]
    assert cut["extract"] in said
    assert "\x1b" not in said
    exec(cut["extract"])
    assert check(path.with_name("net-dla.onnx"))["verdict"] == "no known obstacle"


def test_what_tensorrt_folds_is_skipped(model, check):
    text = """(float[1,4,8,8] x) => (float[1,4,8,8] y) {
        shape = Shape(x)
        ones = ConstantOfShape(shape)
        bias = Exp(ones)
        unused = Erf(x)
        y = Add(x, bias)
    }"""
    assert list(verdicts(check(model(text))).values()) == ["skipped"] * 4 + ["no known obstacle"]


def test_an_omitted_output_takes_its_nodes_with_it(model, check):
    path = model("(float[1,4,8,8] x) => (float[] a, float[] b) { a = Relu(x) b = Erf(x) }")
    assert check(path)["verdict"] == "refused"
    assert check(path, "--omit", "b")["verdict"] == "no known obstacle"


def test_synth_tells_of_a_model_that_could_not_be_built(model, detector, tool):
    assert "[unbuildable]" in tool("synth", "--onnx", detector, "-o", "a.dla").stderr
    attention = model("(float[1,4,8,8] x) => (float[1,4,8,8] y) { y = MatMul(x, x) }")
    assert '"node_of_y"' in tool("synth", "--onnx", attention, "-o", "b.dla").stderr
    assert tool("synth", "--onnx", model(RELU), "-o", "c.dla").stderr == ""


def test_our_own_examples_pass(model, check):
    for path, layout in [("tutorial/lights", "fp16:dla_hwc4"), ("demo/detector", "int8:dla_hwc4")]:
        report = check(SOURCE / f"examples/{path}.onnx", "--input-format", layout)
        assert report["broken"] == {}


@pytest.mark.parametrize("release", ["8.5", "8.6", "10"])
def test_models_that_have_real_loadables_pass(model, check, release):
    folder = os.environ.get("DLASHIM_TEST_LOADABLES") or pytest.skip("no real loadables are named")
    paths = list(Path(folder).glob("orin/*.onnx"))
    assert paths
    assert [check(path, "--tensorrt", release)["broken"] for path in paths] == [{}] * len(paths)


# ---- Logs. The models and the placements are those of NVIDIA's jetson_dla_tutorial. ----

GROUP_NORM = """
    r = Reshape(c, groups)
    n = InstanceNormalization(r, gain, gain)
    s = Shape(c)
    back = Reshape(n, s)
    m = Mul(back, each)
    features = Add(m, each)
"""


def classifier(model, norm, pool):
    text = f"""(float[N,3,4,4] x) => (float[N,10] y) {{
        c = Conv<strides=[2,2], pads=[1,1,1,1]>(x, w)
        {norm or "features = BatchNormalization(c, gain, gain, gain, gain)"}
        a = Relu(features)
        p = {pool}(a)
        f = Reshape(p, flat)
        y = Gemm(f, dense)
    }}"""
    shapes = {"w": (8, 3, 3, 3), "gain": (8,), "each": (8, 1, 1), "dense": (8, 10)}
    weights = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    return model(
        text, weights=weights | {"groups": np.array([0, 8, -1]), "flat": np.array([0, -1])}
    )


def log(dla, gpu):
    lines = [f"[DlaLayer] {{ForeignNode[{part}]}}" for part in dla] + [
        f"[GpuLayer] {g}" for g in gpu
    ]
    return "".join(f"[01/02/2026-03:04:05] [I] [TRT] {line}\n" for line in lines).replace(
        "@", "node_of_"
    )


TUTORIAL = [
    (
        GROUP_NORM,
        "GlobalAveragePool",
        ["@c", "@a"],
        [
            "SHUFFLE: @r + (Unnamed Layer* 7) [Shuffle]",
            "PLUGIN_V2: @n",
            "SHUFFLE: (Unnamed Layer* 12) [Shuffle] + @back",
            "SCALE: 71 + (Unnamed Layer* 16) [Shuffle] + @m",
            "SCALE: 72 + (Unnamed Layer* 19) [Shuffle] + @features",
            "REDUCE: @p",
        ],
        "r n back m features p",
    ),
    ("", "GlobalAveragePool", ["@c...@a", "@y + bias"], ["REDUCE: @p"], "p"),
    ("", "AveragePool<kernel_shape=[2,2]>", ["@c...@y"], ["SHUFFLE: reshape_after_@y"], ""),
]


@pytest.mark.parametrize(
    "norm, pool, dla, gpu, fallen", TUTORIAL, ids=["group", "global", "mended"]
)
def test_the_tutorials_logs_agree(model, check, tmp_path, norm, pool, dla, gpu, fallen):
    (tmp_path / "log").write_text(log(dla, gpu))
    report = check(
        classifier(model, norm, pool), "--tensorrt", "8.5", "--against", tmp_path / "log"
    )
    on_gpu = [node["name"] for node in report["nodes"] if node["log"] == "gpu"]
    assert on_gpu == [f"node_of_{name}" for name in fallen.split()]
    assert not any(node["disagrees"] for node in report["nodes"])
    assert (report["verdict"] == "refused") == bool(fallen)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_log_may_disagree_both_ways(model, tool, tmp_path, encoding):
    path = model("(float[1,4,8,8] x) => (float[] y) { a = Relu(x) y = Erf(a) }")
    text = log(["@y"], ["ACTIVATION: @a"])
    (tmp_path / "log").write_text(text, encoding=encoding, newline="\r\n")
    said = tool("check", path, "--against", "log", status=3).stdout
    assert '"node_of_a": no known obstacle; but it ran on the GPU' in said
    assert '"node_of_y": refused; but it ran on the DLA' in said


@pytest.mark.parametrize(
    "text, words", [("all went well", "does not say where"), (log(["other"], []), "names none")]
)
def test_a_log_of_something_else_is_no_agreement(model, tool, tmp_path, text, words):
    (tmp_path / "log").write_text(text)
    assert words in tool("check", model(RELU), "--against", "log", status=1).stderr


# ---- Files that are no model ----


@pytest.mark.parametrize(
    "contents, words",
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x08\x08\x3a\xff\xff\x03abc", "cut short"),
        (b"\x08\x08", "graph"),
    ],
)
def test_a_broken_file_is_refused(tool, tmp_path, contents, words):
    (tmp_path / "m.onnx").write_bytes(contents)
    assert words in tool("check", "m.onnx", status=1).stderr


def test_a_huge_file_is_refused_unread(tool, tmp_path):
    with open(tmp_path / "m.onnx", "wb") as file:
        file.write(b"\x08\x08\x3a")
        file.truncate(3 << 30)
    assert "over the limit" in tool("check", "m.onnx", status=1).stderr


def test_deep_nesting_is_refused(tool, tmp_path):
    def field(tag, body):
        size, varint = len(body), b""
        while size > 127:
            size, varint = size >> 7, varint + bytes([size & 127 | 128])
        return bytes([tag]) + varint + bytes([size]) + body

    graph = b""
    for _ in range(3000):
        graph = field(
            0x0A, field(0x12, b"y") + field(0x22, b"If") + field(0x2A, field(0x32, graph))
        )
    (tmp_path / "m.onnx").write_bytes(
        b"\x08\x08" + field(0x3A, graph + field(0x62, field(0x0A, b"y")))
    )
    assert "nest" in tool("check", "m.onnx", status=1).stderr


@pytest.mark.parametrize(
    "links, words", [(["bx", "ab", "by"], "twice"), (["ba", "ab", "by"], "itself"), (["zy"], '"z"')]
)
def test_a_graph_that_is_not_one_is_refused(tool, tmp_path, links, words):
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [1])] for name in "xy"]
    nodes = [helper.make_node("Relu", [source], [target]) for source, target in links]
    onnx.save(helper.make_model(helper.make_graph(nodes, "g", *ends)), tmp_path / "m.onnx")
    assert words in tool("check", "m.onnx", status=1).stderr


def test_weights_in_another_file_are_not_needed(model, check, tmp_path):
    text = "(float[1,64,8,8] x) => (float[] y) { y = Conv<strides=[9,9]>(x, w) }"
    weights = {"w": np.ones((64, 64, 3, 3), np.float32)}
    path = model(text, weights=weights, save_as_external_data=True, location="weights")
    (tmp_path / "weights").unlink()
    assert check(path)["broken"] == {"conv-stride": "refused"}


def test_a_model_whose_shapes_are_wrong_is_no_pass(model, tool):
    path = model("(float[1,4,8,8] x, float[1,3,8,8] z) => (float[] y) { y = Add(x, z) }")
    assert "[file-error]" in tool("check", path, status=1).stderr


@pytest.mark.parametrize("words", ["--tensorrt 9", "--allow race", "--input-format fp17:chw16"])
def test_a_bad_option_is_refused(model, tool, words):
    assert "[bad-option]" in tool("check", model(RELU), *words.split(), status=2).stderr
