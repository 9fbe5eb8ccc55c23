"""The code keeps to the table of layers in CONTRIBUTING.md."""

import os
import re
from pathlib import Path

SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"]).resolve()
PAGE = (SOURCE / "CONTRIBUTING.md").read_text()
ROWS = re.findall(r"^\| (`\S+/`.*?) \|", PAGE.split("## A task's path")[0], re.MULTILINE)
LAYERS = {folder: rank for rank, row in enumerate(ROWS) for folder in re.findall("`(.*?)`", row)}


def name_of(path):
    return path.resolve().relative_to(SOURCE).as_posix()


def layer_of(name):
    (folder,) = [folder for folder in LAYERS if name.startswith(folder)]
    return folder


def includes():
    """Each include of one of our private files, as the names of the two files."""
    for top in ["src", "stubs", "recorder", "tools"]:
        for path in (SOURCE / top).rglob("*.[ch]"):
            name = name_of(path)
            if name == "src/dlashim.c" or name.startswith("stubs/include/"):
                continue
            for included in re.findall(r'^#\s*include "(.*)"', path.read_text(), re.MULTILINE):
                places = [path.parent, SOURCE / "src", SOURCE / "stubs", SOURCE]
                found = [place / included for place in places if (place / included).is_file()]
                if found:
                    yield name, name_of(found[0])


INCLUDES = [(one, layer_of(one), layer_of(other)) for one, other in includes()]


def test_no_include_leads_upwards():
    assert len(INCLUDES) > 500
    assert [each for each in INCLUDES if LAYERS[each[2]] > LAYERS[each[1]]] == []


def test_the_fakes_and_the_command_use_only_the_shims_first_three_layers():
    used = {layer for name, _, layer in INCLUDES if not name.startswith("src/")}
    assert {LAYERS[layer] for layer in used if layer.startswith("src/")} == {0, 1, 2}


def test_the_interpreter_knows_nothing_of_the_fakes():
    used = {layer for _, own, layer in INCLUDES if own == "stubs/kernels/"}
    assert used == {"src/base/", "stubs/kernels/"}


def test_the_recorder_uses_no_fake():
    used = {layer for _, own, layer in INCLUDES if own == "recorder/"}
    assert used == {"src/base/", "stubs/formats/", "recorder/"}


def test_the_owned_api_does_not_stand_on_the_checks():
    used = {other for one, other in includes() if one.startswith("src/owned/")}
    assert {name for name in used if name.startswith("src/layers/")} == {"src/layers/dispatch.h"}


def test_the_files_on_a_tasks_path_exist():
    names = re.findall(r"\b(?:src|stubs|tools)/[\w/]+\.\w+", PAGE)
    assert names
    assert [name for name in names if not (SOURCE / name).exists()] == []
