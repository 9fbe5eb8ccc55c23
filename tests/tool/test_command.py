"""Help, doctor, inspect and synth."""

import csv
import json
import os
import re
import resource
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

COMMANDS = [
    "build",
    "run",
    "synth",
    "check",
    "record",
    "extract",
    "compare",
    "doctor",
    "inspect",
    "infer",
]
SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"])
SPEC = "x:fp16:chw16:1x1x1x1"


def limit(which, value):
    return lambda: resource.setrlimit(which, (value, value))


def test_help_and_version(tool):
    assert re.fullmatch(r"dlashim \d+\.\d+\.\d+\n", tool("--version").stdout)
    assert all(f"  {name} " in tool("--help").stdout for name in COMMANDS)
    assert tool(status=2).stderr == tool("--help").stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_in_the_manuals(tool, name):
    text = tool(name, "--help").stdout
    options = re.findall(r"^  (--?[a-z-]+)", text, re.MULTILINE)
    assert options
    assert text == tool("help", name).stdout
    for pages in ["docs/*.md", "docs/dlashim.1"]:
        manual = "".join(page.read_text() for page in SOURCE.glob(pages)).replace("\\-", "-")
        assert [o for o in options if not re.search(re.escape(o) + r"(?![a-z-])", manual)] == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("inspekt", 'no command "inspekt"'),
        ("inspect", "needs a file"),
        ("inspect a b", '"b" is one argument too many'),
        ("inspect --js a", "no option --js"),
        ("doctor --json=1", "takes no value"),
        ("infer a --mode", "--mode has no value"),
        ("infer a --mode=fast", "hybrid or standalone"),
        ("infer a --repeat 0", "from 1 to"),
        ("infer a --atol 1,5", "such as 0.01"),
        (f"synth --output {SPEC}", "-o FILE"),
        ("synth -o a --output b:fp16:chw16:1,3,4,4", "NxCxHxW"),
        (f"synth -o a --batch 2 --output {SPEC}", "--onnx"),
    ],
)
def test_bad_usage(tool, words, cause):
    assert cause in tool(*words.split(), status=2).stderr


def test_a_full_disk_is_a_failure(tool):
    with open("/dev/full", "w") as full:
        assert subprocess.run([tool.path, "--help"], stdout=full, check=False).returncode == 1


@pytest.mark.parametrize(
    ("backend", "fake", "verdict", "engines"),
    [
        ("fake", "", "usable", 2),
        ("fake", "profile=orin-nano", "no-dla", 0),
        ("fake", "colour=red", "failing", 0),
        ("none", "", "no-dla", 0),
        ('/no/"such"\x1b[2J/é.so', "", "no-library", 0),
    ],
)
def test_doctor(tool, backend, fake, verdict, engines):
    how = {"env": {"DLASHIM_BACKEND": backend, "DLASHIM_FAKE": fake}, "status": int(not engines)}
    report = json.loads(tool("doctor", "--json", **how).stdout)
    text = tool("doctor", **how).stdout
    assert (report["verdict"], report["engines"]) == (verdict, engines)
    assert (report["usable"], report["fake"]) == (engines > 0, backend == "fake")
    assert text.startswith("Verdict: ")
    assert report["advice"] in text.splitlines()[1]
    assert "\x1b" not in text
    if verdict == "no-library":
        assert [(c["path"], c["fate"]) for c in report["cudla"]["candidates"]] == [
            (backend, "absent")
        ]
    if verdict == "usable":
        for key in ["cudla", "cuda", "nvscibuf", "nvscisync"]:
            assert Path(report[key]["path"]).resolve().is_relative_to(tool.build.resolve())
            assert report[key]["path"] in text


def test_doctor_folds_the_places_that_had_nothing(tool):
    def doctor(*flags):
        return subprocess.run([tool.path, "doctor", *flags], capture_output=True, text=True).stdout

    report = json.loads(doctor("--json"))
    absent = [c["path"] for c in report["cudla"]["candidates"] if c["fate"] == "absent"]
    short, long = doctor(), doctor("--all")
    assert f"absent   from {len(absent)} places" in short
    assert [path for path in absent if f"absent   {path} " in short] == []
    assert [path for path in absent if f"absent   {path} " not in long] == []


def test_doctor_lists_what_an_old_library_lacks(tool):
    env = {"DLASHIM_BACKEND": str(tool.build / "tests/loader/old.so")}
    missing = json.loads(tool("doctor", "--json", env=env).stdout)["cudla"]["missing"]
    assert "cudlaSubmitTask" in missing and "cudlaGetVersion" not in missing
    assert "lacks    cudlaSubmitTask\n" in tool("doctor", env=env).stdout


def test_inspect_gives_every_column_of_real_files(tool, loadables):
    with open(loadables / "expected.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        file = tool.inspect(loadables / row["file"])
        tensor = file[row["dir"] + "puts"][int(row["index"])]
        strides = {f"stride{i}": stride for i, stride in enumerate(tensor["stride"])}
        found = file | tensor | strides | {"file": row["file"], "dir": row["dir"]}
        assert {key: "-" if found[key] is None else str(found[key]) for key in row} == row


def test_inspect_as_text_needs_no_backend(tool):
    tool.synth("a:int8:dla_hwc4:1x4x512x960", "b:int8:dla_linear:1x64x32x60 c:fp16:chw16:2x20x2x3")
    lines = tool("inspect", "net.dla", env={"DLASHIM_BACKEND": "/none"}).stdout.splitlines()
    assert "stand-in" in lines[0]
    assert lines[1:] == [
        'input 0 "a": int8 dla_hwc4 1x4x512x960, 1966080 bytes',
        "  strides in bytes: element 1, pixel 4, row 3840",
        "  no padding",
        'output 0 "b": int8 dla_linear 1x64x32x60, 131072 bytes',
        "  strides in bytes: element 1, row 64, channel 2048",
        "  padding: 8192 of the bytes; rows are padded from 60 bytes to 64",
        'output 1 "c": fp16 chw16 2x20x2x3, 768 bytes',
        "  strides in bytes: element 2, pixel 32, row 96, group of 16 channels 192, batch item 384",
        "  padding: 288 of the bytes; channels are padded from 20 to 32",
    ]


def test_names_stay_text(tool):
    name = '"\\\x1b[2J\n%s é'
    tool("synth", "-o", "é 1.dla", "--output", f"{name}:fp16:chw16:1x1x1x1")
    assert tool.inspect("é 1.dla")["outputs"][0]["name"] == name
    assert "\\x1b[2J\\x0a%s é" in tool("inspect", "é 1.dla").stdout


def test_inspect_refuses_other_files(tool):
    Path("engine").write_bytes(b"ptrt" + bytes(100))
    assert re.search(r"\[bad-loadable\].*--buildDLA", tool("inspect", "engine", status=1).stderr)
    assert "No such file" in tool("inspect", "absent", status=1).stderr
    assert "Is a directory" in tool("inspect", ".", status=1).stderr


def test_limits_need_no_memory(tool):
    capped = {"preexec_fn": limit(resource.RLIMIT_AS, 64 << 20)}
    with open("huge", "wb") as huge:
        huge.truncate((1 << 30) + 1)
    assert "over the limit" in tool("inspect", "huge", status=1, **capped).stderr
    specs = [f"t{i}:int8:dla_linear:1x1x32768x65536" for i in range(1025)]
    refusal = tool("synth", "-o", "a", "--output", *specs, status=1, **capped)
    assert "limit of 1024" in refusal.stderr
    tool("synth", "-o", "a", "--output", *specs[1:], **capped)
    assert tool("inspect", "a", **capped).stdout.count("2147483648 bytes") == 1024


def test_a_failed_synth_leaves_the_old_file(tool):
    Path("old").write_text("precious")
    tool("synth", "-o", "old", "--output", "x:fp16:chw32:1x1x1x1", status=2)
    tool("synth", "-o", "old", "--input", SPEC, "--output", SPEC, status=1)
    tool("synth", "-o", "old", "--onnx", "./old", status=2)
    tool("synth", "-o", "no/folder", "--output", SPEC, status=1)
    small = limit(resource.RLIMIT_FSIZE, 100)
    how = {"status": 1, "preexec_fn": small, "env": {"GCOV_PREFIX": os.devnull}}
    assert "cannot write" in tool("synth", "-o", "old", "--output", SPEC, **how).stderr
    assert os.listdir() == ["old"]
    assert Path("old").read_text() == "precious"


def test_synth_keeps_links_modes_and_pipes(tool):
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    tool("synth", "-o", "link", "--output", SPEC)
    assert Path("link").is_symlink()
    assert Path("real").stat().st_mode & 0o777 == 0o600
    piped = subprocess.check_output([tool.path, "synth", "-o", "/dev/stdout", "--output", SPEC])
    assert piped == Path("real").read_bytes()


def test_synth_notes_what_tensorrt_could_not_build_and_writes_it(tool):
    image = "int8:dla_hwc4:1x3x2x2"
    said = tool("synth", "-o", "a", "--input", f"x:{image}", "--output", f"y:{image}").stderr
    assert said.count("[unbuildable]") == 1
    assert re.search('"y" .* for inputs only; use', said)
    assert tool.inspect("a")["outputs"][0]["format"] == "dla_hwc4"


def save_model(shape, kind=TensorProto.FLOAT):
    """Gives its input back, and the mean of each channel."""
    graph = helper.make_graph(
        [
            helper.make_node("Identity", ["in:0"], ["same"]),
            helper.make_node("ReduceMean", ["in:0"], ["mean"], axes=[2, 3], keepdims=0),
        ],
        "net",
        [helper.make_tensor_value_info("in:0", kind, shape)],
        [helper.make_tensor_value_info(name, kind, None) for name in ["same", "mean"]],
    )
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), "net.onnx")


def synth_model(tool, words):
    tool("synth", "-o", "net.dla", "--onnx", "net.onnx", *words.split())
    file = tool.inspect("net.dla")
    tensors = file["inputs"] + file["outputs"]
    return ["{name}:{type}:{format}:{n}x{c}x{h}x{w}".format(**tensor) for tensor in tensors]


@pytest.mark.usefixtures("onnxruntime")
def test_a_stand_in_from_a_model_runs_that_model(tool):
    save_model(["batch", 3, 4, 5])
    assert synth_model(tool, "")[2] == "mean':fp16:dla_linear:1x3x1x1"
    words = "--batch 2 --input-format fp16:dla_hwc4 --output-format fp16:chw16"
    assert synth_model(tool, words + " --output same:fp16:dla_linear") == [
        "in:0':fp16:dla_hwc4:2x3x4x5",
        "same':fp16:dla_linear:2x3x4x5",
        "mean':fp16:chw16:2x3x1x1",
    ]
    values = np.arange(120.0).reshape(2, 3, 4, 5)
    np.save("in.npy", values)
    tool.infer("net.dla", "--input", "in.npy", "--output", "mean=out.npy", fake="onnx=net.onnx")
    np.testing.assert_array_equal(np.load("out.npy"), values.mean((2, 3), keepdims=True))


@pytest.mark.usefixtures("onnxruntime")
def test_open_shapes_come_from_a_spec(tool):
    save_model(["n", 3, "h", "w"])
    assert synth_model(tool, "--input in:0:int8:dla_hwc4:1x3x6x7")[:2] == [
        "in:0':int8:dla_hwc4:1x3x6x7",
        "same':fp16:dla_linear:1x3x6x7",
    ]


@pytest.mark.usefixtures("onnxruntime")
@pytest.mark.parametrize(
    ("model", "words", "cause"),
    [
        ([["n", 3, "h", "w"]], "", "is open"),
        ([[1, 3, 4, 5, 6]], "", "at most four"),
        ([[1, 3, 4, 5], TensorProto.INT32], "", "int32"),
        ([[1, 3, 4, 5]], "--input images:fp16:chw16", '"in:0"'),
        ([[1, 3, 4, 5]], "--input in:0:fp16:chw16:1x3x5x4", "does not fit"),
        ([[1, 3, 4, 5]], "--batch 2", "fixed"),
        ([[1, 3, 4, 5]], "--output-format chw16,chw16,chw16", "3 entries for 2 outputs"),
        ([[1, 3, 4, 5]], "--omit in:0", 'outputs: "same", "mean"'),
        ([[1, 3, 4, 5]], "--omit same,mean", "needs an output"),
        ([[1, 3, 4, 5]], "--order mean,typo", '"typo"'),
        ([[1, 3, 4, 5]], "--order mean,same,mean", "twice"),
    ],
)
def test_a_model_that_does_not_suit(tool, model, words, cause):
    save_model(*model)
    assert cause in tool("synth", "-o", "a", "--onnx", "net.onnx", *words.split(), status=1).stderr
    assert os.listdir() == ["net.onnx"]


def save_mixed_model():
    text = """<ir_version: 8, opset_import: ["": 17]>
    net (uint8[1,3,2,2] a, float[1,3,2,2] b) =>
        (int8[1,3,2,2] x, int64[1,1,2,2] best, float[1,3,2,2] y, float[1,3,2,2] z) {
        x = Cast<to=3>(a)
        best = ArgMax<axis=1>(b)
        y = Neg(b)
        z = Abs(b)
    }"""
    onnx.save(onnx.parser.parse_model(text), "net.onnx")


@pytest.mark.usefixtures("onnxruntime")
@pytest.mark.parametrize(
    ("words", "tensors"),
    [
        ("", "a:uint8:dla_linear b:fp16:dla_linear x:int8:dla_linear y:fp16:dla_linear z:fp16"),
        ("--order z,b --order y'", "b a z y x"),
        ("--omit x,best --omit=z", "a b y"),
        ("--input-format CHW32", "a:uint8:chw32 b:int8:chw32 x y z"),
        (
            "--omit x --order z --output-format int8:chw32,FP16:chw16",
            "a b z:int8:chw32 y:fp16:chw16",
        ),
        ("--input b:Float16:chw4:1x4x2x2", "a b:fp16:dla_hwc4:1x4x2x2 x y z"),
    ],
)
def test_types_order_and_omissions(tool, words, tensors):
    save_mixed_model()
    written = [spec.replace("'", "") for spec in synth_model(tool, words)]
    wanted = tensors.split()
    assert [spec[: len(start)] for spec, start in zip(written, wanted, strict=True)] == wanted
    tool("infer", "net.dla", "--onnx=net.onnx", "--scale=b:1", *["--scale=z:1"] * ("z" in tensors))


@pytest.mark.usefixtures("onnxruntime")
def test_an_output_of_another_type_is_left_out_aloud(tool):
    save_mixed_model()
    words = ["synth", "-o", "a", "--onnx", "net.onnx"]
    assert '"best" is left out' in tool(*words).stderr
    assert "left out" not in tool(*words, "--omit", "best").stderr
    assert "int64" in tool(*words, "--output", "best:fp16:chw16", status=1).stderr
