"""What a finding holds, and how it is accepted."""

import codecs
import shlex
from pathlib import Path

import pytest
from routes import need, run


def sides(finding):
    """The places of each side's frames."""
    return [
        [f"{Path(frame['file']).name}:{frame['line']}" for frame in stack["frames"]]
        for stack in finding["stacks"]
        if stack["side"]
    ]


def test_a_race_has_both_stacks(project):
    (race,) = project.findings(faults="known")
    assert (race["id"], race["level"], race["count"]) == ("race", "warning", 1)
    assert (race["program"], race["allow"]) == ("./app known", "race:vendor_read")
    assert [side[0] for side in sides(race)] == [project.place("KNOWN"), project.place("SUBMIT")]
    cpu, _, buffer = race["stacks"]
    assert [frame["function"] for frame in cpu["frames"]] == ["vendor_read", "commit", "main"]
    assert cpu["frames"][0]["file"] == str(project.folder / "vendor/vendor.c")
    assert (buffer["side"], buffer["frames"][0]["line"]) == (False, project.line("ALLOCATE")[1])


@pytest.mark.parametrize(
    ("fault", "name"), [("misuse", "unknown-pointer"), ("refused", "bad-argument")]
)
def test_a_call_that_is_wrong_has_its_line(project, fault, name):
    (finding,) = project.findings(faults=f"{fault} {fault}")
    assert (finding["id"], finding["count"]) == (name, 2)
    assert sides(finding)[0][0] == project.place(fault.upper())


def test_a_finding_outlasts_a_crash(project):
    project.run("--junit", "crash.xml", faults="known abort", status=-6)
    assert project.place("KNOWN") in (project.folder / "crash.xml").read_text()


def test_a_process_outside_a_run_has_findings_in_its_summary(prefix, project):
    env = prefix.preloading(prefix.library_folders()) | {"DLASHIM_FAKE": "summary=own.json"}
    run("./app", "new", "exit", cwd=project.folder, env=env)
    race, *leaks = project.read_json("own.json")["findings"]
    assert sides(race)[0][0] == project.place("NEW")
    assert {leak["id"] for leak in leaks} == {"leak"}


def test_the_programs_line_is_found_beneath_many_helpers(project):
    (race,) = project.findings(faults="deep")
    assert f"via {project.place('DEEP')} reads" in race["text"]
    assert project.place("DEEP") in sides(race)[0]


def test_a_leak_has_the_line_of_its_allocation(project):
    (leak,) = project.findings(faults="leak")
    assert f"the event from {project.place('EVENT')} was never freed, 3 times" in leak["text"]
    texts = "\n".join(finding["text"] for finding in project.findings(faults="exit"))
    assert f"the allocation from {project.place('ALLOCATE')} was" in texts
    assert f"opened at {project.place('OPEN')}; " in texts
    assert f"registered at {project.place('REGISTER')}; " in texts
    project.run("--fail-on", "leak", "--allow", "leak:leak_events", faults="leak")
    project.run("--fail-on", "leak", "--allow", "leak:leak_events", faults="leak exit", status=1)


@pytest.mark.parametrize("races", ["on", "off"])
def test_a_deadlock_has_the_line_of_each_link(project, races):
    options = ["--hold", "0", "--patience", "100ms", "--races", races]
    deadlock = project.findings(*options, faults="hang")[0]
    links = [project.place(mark) for mark in ["HANG", "LINK", "SUBMIT"]]
    assert [side[0] for side in sides(deadlock)] == links
    assert all(f" at {link}" in deadlock["text"] for link in links)


@pytest.mark.parametrize("level", ["-O0", "-O2", "-O2 -flto"])
@pytest.mark.parametrize("compiler", ["g++ -fopenmp", "clang++"])
def test_nested_functions_have_their_lines_and_plain_names(unbuilt, compiler, level):
    need(compiler.split()[0])
    command = f"{compiler} {level} -g -DDLASHIM_CUDA_SUBSET nested.cpp -o app -lcudart"
    unbuilt.tool("build", "--", *command.split())
    races = [each for each in unbuilt.findings() if each["id"] == "race"]
    stacks = [stack["frames"] for race in races for stack in race["stacks"] if stack["side"]]
    own = [next(each for each in frames if each["file"].endswith(".cpp")) for frames in stacks]
    assert {(frame["function"], frame["line"]) for frame in own} == {
        ("app::in_namespace", unbuilt.line("NAMESPACE")[1]),
        ("app::Net::run::Local::go", unbuilt.line("LOCAL")[1]),
        ("app::Net::run::operator()", unbuilt.line("LAMBDA")[1]),
        ("app::Net::run", unbuilt.line("PARALLEL")[1]),
    }
    unbuilt.run("--strict", "--allow", "race:Local::go", "--allow", "race:run::operator()")
    unbuilt.run("--strict", "--allow", "race:run::operator()", status=1)


def test_thrust_does_not_hide_the_programs_lines(unbuilt):
    need("nvcc")
    unbuilt.tool("build", "--", "nvcc", "-g", "-arch=sm_87", "thrust.cu", "-o", "app")
    first, second, inside = [each for each in unbuilt.findings() if each["id"] == "race"]
    for race, mark in [(first, "FIRST"), (second, "SECOND")]:
        assert [side[0] for side in sides(race)] == [unbuilt.place("COUNT"), unbuilt.place(mark)]
    assert first["stacks"][0]["frames"][0]["function"] == "labels::Counter::count"
    assert sides(inside) == [[unbuilt.place("COLLIDE")], [unbuilt.place("LAUNCH")]]
    assert [first["allow"], inside["allow"]] == [
        f"race:{unbuilt.place('FIRST')}",
        "race:labels::collide",
    ]
    unbuilt.run("--strict", "--allow", "race:Counter::count", "--allow", "race:collide")
    unbuilt.run("--strict", "--allow", "race:Other::count", "--allow", "race:collide", status=1)


@pytest.mark.parametrize(
    "pattern",
    [
        "vendor.c",
        "vendor/vendor.c",
        "./vendor/*",
        "vendor_read",
        "vendor_*",
        "v[a-f]ndor.?",
        "vendor.c:6",
    ],
)
def test_a_pattern_accepts_its_finding_and_no_other(project, pattern):
    done = project.run("--strict", "--allow", f"race:{pattern}", faults="known")
    assert done.stderr.endswith("; 1 message was accepted\n")
    assert "unused-option" not in done.stderr
    done = project.run("--strict", "--allow", f"race:{pattern}", faults="known new", status=1)
    assert "failed by 1 message" in done.stderr


@pytest.mark.parametrize(
    "entry",
    [
        "race:endor.c",
        "race:vendor",
        "race:vendor.c:7",
        "race:v[!e]ndor.c",
        "race:set_up",
        "leak:vendor.c",
        "leak",
    ],
)
def test_an_entry_that_matches_nothing_draws_a_note(project, entry):
    """set_up allocated the buffer, which is not a side."""
    done = project.run("--strict", "--allow", entry, faults="known", status=1)
    assert f'note [unused-option] the allowed entry "{entry}" matched no' in done.stderr
    project.run("--strict", "--allow", entry)
    project.run("--fail-on", "unused-option", "--allow", entry, status=1)


def test_either_side_will_do(project):
    project.run("--strict", "--allow", "race:submit", faults="known new")


def test_an_accepted_caller_does_not_hide_another_of_the_same_helper(project):
    options = ["--strict", "--allow", "race:vendor.c"]
    project.run(*options, faults="vendor-helper")
    project.run(*options, faults="vendor-helper helper", status=1)


def test_each_printed_entry_accepts_just_its_finding(project):
    faults = "known new helper deep misuse refused"
    entries = project.entries(project.run("--strict", faults=faults, status=1))
    assert len(set(entries)) == 6
    for entry in entries:
        done = project.run("--strict", "--allow", *shlex.split(entry), faults=faults, status=1)
        assert "failed by 5 messages" in done.stderr, entry
    (project.folder / "pasted").write_text("".join(f"--allow {entry}\n" for entry in entries))
    project.run("--strict", "--allow-from", "pasted", faults=faults)


def test_an_accepted_finding_does_not_abort(project):
    options = ["--check", "abort", "--allow", "unknown-pointer:commit"]
    project.run(*options, faults="misuse")
    project.run(*options, faults="known", status=-6)


def test_an_inner_run_has_the_outer_ones_entries(project):
    inner = ["--", project.command, "run", "--strict"]
    done = project.run("--strict", "--allow", "race:vendor.c", *inner, faults="known")
    assert "unused-option" not in done.stderr


LINES = "# Known faults\n\n race : vendor.c  # see their tracker\nUNKNOWN-POINTER:commit"


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        LINES.replace("\n", "\r\n").encode("utf-8-sig"),
        LINES.replace("\n", "\r").encode(),
        LINES.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + LINES.encode("utf-16-be"),
        LINES.replace("Known", "Déjà vu:").encode("cp1252"),
        LINES.replace(" ", "\t").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(project, content):
    (project.folder / "known.txt").write_bytes(content)
    done = project.run("--strict", "--allow-from", "known.txt", faults="known misuse")
    assert done.stderr.endswith("; 2 messages were accepted\n")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"race\nrase:a.c\n", 'bad.txt, line 2: no message has the ID "rase"'),
        (b"race:\n", "has no pattern"),
        (b"race:" + b"x" * 256, "over the limit of 255 bytes"),
        (b"".join(b"race:%d\n" % n for n in range(1025)), "line 1025: there are over 1024"),
        (b"\x7fELF\0\0\0", "is not a text file"),
        (b"#" * (2 << 20), "over the limit"),
        (b"\x1b[2J\n", 'the ID "\\x1b[2J"'),
    ],
    ids=range(7),
)
def test_a_faulty_file_stops_the_run_before_it_starts(project, content, complaint):
    (project.folder / "bad.txt").write_bytes(content)
    done = project.run("--allow-from", "bad.txt", faults="new", status=125)
    assert complaint in done.stderr
    assert done.stdout == ""


def test_the_control_api_takes_patterns_and_files(unbuilt):
    (unbuilt.folder / "known.txt").write_text("unknown-pointer:commit\nrace:absent.c\n")
    app = unbuilt.folder / "app.c"
    calls = (
        'CHECK(dlashim_fake_allow("race:vendor.c")); CHECK(dlashim_fake_allow_from("known.txt"));'
    )
    source = app.read_text().replace("    set_up();", f"{calls} set_up();")
    app.write_text(f"#include <dlashim/fake.h>\n{source}")
    sources = ["app.c", "vendor/vendor.c", "-lcudla", "-lcudart", "-ldlashim-fake"]
    unbuilt.tool("build", "--", "cc", "-g", "-o", "app", *sources)
    done = unbuilt.run("--strict", faults="known misuse")
    assert done.stderr.count("[unused-option]") == 1
    assert 'at exit: the allowed entry "race:absent.c"' in done.stderr
    unbuilt.run("--strict", faults="known new", status=1)
