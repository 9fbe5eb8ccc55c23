"""--sarif and --junit."""

import json
import os
import shutil
import xml.etree.ElementTree as tree
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from routes import SOURCE, need

FAULTS = "known new misuse leak"
AWKWARD = 'a <b> & "c" {0} [d](1) %41 é\uffff'


def results(project, *options, faults=FAULTS, status=0):
    project.run("--sarif", "out.sarif", *options, faults=faults, status=status)
    return project.read_json("out.sarif")["runs"][0]["results"]


def place(location):
    physical = location["physicalLocation"]
    return unquote(physical["artifactLocation"]["uri"]), physical["region"]["startLine"]


def fingerprints(found):
    return [result["partialFingerprints"]["primaryLocationLineHash"] for result in found]


def cases(project, *options, faults=FAULTS, status=0):
    project.run("--junit", "out.xml", *options, faults=faults, status=status)
    (suite,) = tree.parse(project.folder / "out.xml").getroot()
    for kind in ["failure", "error"]:
        assert int(suite.get(f"{kind}s")) == len(suite.findall(f"*/{kind}"))
    assert int(suite.get("tests")) == len(suite)
    return list(suite)


@pytest.mark.parametrize(
    ("options", "faults", "status"),
    [
        ("", "", 0),
        ("", f"{FAULTS} deep exit", 0),
        ("--expect-tasks 9 --allow race:none --fail-on unused-option", "", 1),
        ("--hold 0 --patience 100ms", "hang", 0),
    ],
)
def test_sarif_fits_its_schema(project, options, faults, status):
    schema = os.environ.get("DLASHIM_TEST_SARIF_SCHEMA")
    if not schema:
        pytest.skip("DLASHIM_TEST_SARIF_SCHEMA is not set, so no file is held to SARIF's schema")
    results(project, *options.split(), faults=faults, status=status)
    jsonschema.validate(project.read_json("out.sarif"), json.loads(Path(schema).read_text()))


def test_a_result_has_both_sides_and_its_rule(project):
    known, new, misuse, leak = results(project)
    assert [each["level"] for each in [known, new, misuse, leak]] == ["warning"] * 3 + ["note"]
    assert place(known["locations"][0]) == ("vendor/vendor.c", project.line("KNOWN")[1])
    assert [place(each) for each in known["relatedLocations"]] == [
        project.line("SUBMIT"),
        project.line("ALLOCATE"),
    ]
    assert all(f"]({each['id']})" in known["message"]["text"] for each in known["relatedLocations"])
    assert place(leak["locations"][0]) == project.line("EVENT")
    rules = project.read_json("out.sarif")["runs"][0]["tool"]["driver"]["rules"]
    assert rules[known["ruleIndex"]]["id"] == known["ruleId"] == "race"
    assert rules[known["ruleIndex"]]["help"]["text"] == "Add the wait that the message names."
    assert all(rule["help"]["text"] and "](" not in rule["help"]["text"] for rule in rules)


def test_what_is_accepted_is_in_no_report(project):
    assert results(project, "--allow", "race:vendor.c", faults="known") == []
    assert len(cases(project, "--allow", "race:vendor.c", faults="known")) == 1


def test_fingerprints_survive_moved_lines(unbuilt):
    before = results(unbuilt.build())
    for path in unbuilt.folder.rglob("*.c"):
        path.write_text("\n\n" + path.read_text().replace("    ", "\t").replace("{\n", "{\n\n"))
    after = results(unbuilt.build(), faults="leak new misuse known")
    assert place(before[0]["locations"][0]) != place(after[2]["locations"][0])
    assert len(set(fingerprints(before))) == 4
    assert fingerprints(before) == [fingerprints(after)[i] for i in [2, 0, 1, 3]]


def test_one_fault_in_two_programs_is_one_result(project):
    (race,) = results(project, "--", "sh", "-c", "./app known; ./app none known", faults="")
    assert race["occurrenceCount"] == 2


def test_a_source_outside_the_working_directory_has_its_whole_path(project, tmp_path):
    shutil.copy(project.folder / "net.dla", tmp_path)
    script = f"cd {tmp_path} && dlashim run --sarif out.sarif -- {project.folder}/app new"
    project.tool("run", "--", "sh", "-c", script)
    (race,) = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    assert place(race["locations"][0])[0] == f"file://{project.folder}/app.c"


def test_junit_has_a_failure_for_each_finding(project):
    whole, known, new, misuse = cases(project, "--strict", status=1)
    assert len(whole) == 0
    assert known.get("name") == f"race at {project.place('KNOWN')}"
    assert (known.get("file"), known.get("classname")) == ("vendor/vendor.c", f"./app {FAULTS}")
    assert f"submit at {project.folder}/{project.place('SUBMIT')}\n" in known[0].text
    assert known[0].text.endswith("--allow race:vendor_read\n")
    assert [case[0].get("type") for case in [new, misuse]] == ["race", "unknown-pointer"]
    assert len(cases(project, "--fail-on", "leak", status=1)) == 5


@pytest.mark.parametrize(
    ("options", "faults", "status", "words"),
    [
        (["--expect-tasks", "2"], "none", 1, "asks for 2 and 1 ended"),
        ([], "abort", -6, "signal 6"),
        (["--", "false"], "", 1, "status 1"),
        (["--", "./absent"], "", 127, "cannot start ./absent"),
    ],
)
def test_a_red_run_never_has_a_green_report(project, options, faults, status, words):
    (whole,) = cases(project, "--sarif", "out.sarif", *options, faults=faults, status=status)
    assert words in whole.find("error").get("message")
    assert not project.read_json("out.sarif")["runs"][0]["invocations"][0]["executionSuccessful"]


def test_users_text_stays_text(unbuilt):
    (unbuilt.folder / "vendor").rename(unbuilt.folder / AWKWARD)
    app = unbuilt.folder / "app.c"
    (unbuilt.folder / "vendor.h").write_text((unbuilt.folder / AWKWARD / "vendor.h").read_text())
    app.write_text(app.read_text().replace("vendor/vendor.h", "vendor.h"))
    tensors = [f"{name}:fp16:dla_linear:1x1x64x64" for name in ["in", AWKWARD + "\x1b"]]
    unbuilt.build().tool("synth", "-o", "net.dla", "--input", tensors[0], "--output", tensors[1])
    (race,) = results(unbuilt, faults="known")
    assert place(race["locations"][0])[0] == f"{AWKWARD}/vendor.c"
    assert 'a <b> & "c" {{0}} \\[d\\](1) %41 é' in race["message"]["text"]
    _, race = cases(unbuilt, faults="known")
    assert AWKWARD.replace("\uffff", "\ufffd") + "\\x1b" in race[0].get("message")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--sarif absent/out.sarif", "the folder of absent/out.sarif is missing"),
        ("--sarif same --junit same", "both name same"),
        ("--junit app", "would replace app"),
    ],
)
def test_a_report_that_cannot_be_written_is_refused_at_once(project, options, complaint):
    assert complaint in project.run(*options.split(), status=125).stderr


def test_a_report_that_is_lost_fails_the_run(project):
    assert "No space left" in project.run("--junit", "/dev/full", status=1).stderr


def test_each_run_can_have_a_file_of_its_own(project):
    for _ in range(2):
        project.run("--junit", "each-%p.xml")
    assert len(list(project.folder.glob("each-[0-9]*.xml"))) == 2


def test_from_the_tutorials_project_to_its_planted_race(unbuilt):
    need("nvcc")
    shutil.copytree(SOURCE / "examples/tutorial", unbuilt.folder, dirs_exist_ok=True)
    source = unbuilt.folder / "lights.cu"
    source.write_text(source.read_text().replace("WIDTH, 0, stream>>>", "WIDTH>>>"))
    lines = list(enumerate(source.read_text().splitlines(), 1))
    (launch,) = [number for number, line in lines if "<<<" in line]
    (task,) = [number for number, line in lines if "cudlaSubmitTask(" in line]
    unbuilt.tool("build", "--", "make")
    formats = ["--input-format", "fp16:dla_hwc4", "--output-format", "fp16:chw16"]
    unbuilt.tool("synth", "--onnx", "lights.onnx", *formats, "-o", "lights.dla")
    options = ["--strict", "--onnx", "lights.onnx", "--sarif", "out.sarif"]
    unbuilt.tool("run", *options, "--", "./lights", "lights.dla", status=1)
    found = unbuilt.read_json("out.sarif")["runs"][0]["results"]
    (race,) = [each for each in found if each["ruleId"] == "race"]
    assert place(race["locations"][0]) == ("lights.cu", task)
    assert place(race["relatedLocations"][0]) == ("lights.cu", launch)
