"""The docs name all that is public, and nothing that is gone."""

import os
import re
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"])
TOOL = BUILD / "tools/dlashim"
PAGES = [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]


def text_of(*patterns):
    paths = [path for pattern in patterns for path in sorted(SOURCE.glob(pattern))]
    assert paths
    return "\n".join(path.read_text() for path in paths if path.is_file())


def found(pattern, text):
    names = set(re.findall(pattern, text, re.MULTILINE))
    assert names
    return names


DOCS = text_of("*.md", "docs/*.md", "docs/*.1")
HEADERS = text_of("include/dlashim/*.h", "stubs/include/dlashim/*.h")
CODE = text_of("src/**/*.[ch]", "stubs/**/*.[ch]", "tools/**/*.[ch]", "recorder/*.[ch]")
MESSAGES = dict(found(r'^MESSAGE\((\w+), "([a-z-]+)"', text_of("src/base/messages.def")))


def test_every_public_function_is_in_a_guide():
    """CUDA's own calls need no more than the reference, which scripts/api-reference checks."""
    names = found(r"\b(dlashim_(?!cu[A-Z])\w+)\(", HEADERS)
    assert names - found(r"\w+", DOCS) == set()


def test_every_name_in_the_docs_exists():
    build_files = text_of("tests/**/meson.build", "packaging/**/*.in", "src/*.map")
    known = found(r"\w+", HEADERS + CODE + build_files + text_of("scripts/*", ".ci/run"))
    assert found(r"(?<![\w#])(?:dlashim|DLASHIM)_\w*[a-zA-Z]\b", DOCS) - known == set()


def test_every_variable_is_in_the_table():
    cells = found(r"^\| (`DLASHIM_.*?) \|", text_of("docs/command.md"))
    table = found(r"DLASHIM_\w+", " ".join(cells))
    assert found(r'"(DLASHIM_[A-Z_]+)"', CODE) - table == set()


def test_the_documented_message_ids_are_those_in_use():
    ids = set(MESSAGES.values())
    assert found(r"dlashim: (?:error|warning|note|info) \[([a-z-]+)\]", DOCS) <= ids


def test_every_message_is_given_somewhere():
    assert set(MESSAGES) - found(r"\bMSG_(\w+)", CODE) == set()


def test_every_message_id_has_a_test():
    ids = set(MESSAGES.values())
    assert ids - found(r'["\[]([a-z-]+)["\]]', text_of("tests/**/*.c", "tests/**/*.py")) == set()


def test_the_generated_parts_are_up_to_date():
    subprocess.run([SOURCE / "scripts/update-docs", "--check", TOOL], check=True)
    assert found(r"^\| `([a-z-]+)` \|", text_of("docs/messages.md")) == set(MESSAGES.values())


def test_the_documented_flags_are_those_of_the_command():
    flag = r"(?<![\w-])--[a-z][a-z-]*"
    offered = set()
    commands = found(r"^  ([a-z]+)  ", subprocess.check_output([TOOL, "--help"], text=True))
    for command in ["", *commands]:
        usage = subprocess.check_output([TOOL, *command.split(), "--help"], text=True)
        offered |= found(flag, usage.partition("Examples:")[0])
    for page in ["docs/*.md", "docs/dlashim.1"]:
        assert (
            offered - found(flag, text_of(page).replace("\\-", "-").replace("\\fB", " ")) == set()
        )
    uses = re.findall(rf"\bdlashim (?:{'|'.join(commands)})\b(?:(?! -- )[^`\n|])*", DOCS)
    assert found(flag, "\n".join(uses)) - offered == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
    for path in re.findall(r"`((?:src|scripts|tests|examples|bench|docs)/[\w./-]+)", text):
        assert (SOURCE / path).exists(), path
    assert page.name == "README.md" or page.name in text_of("README.md")


def test_the_manual_stays_short():
    assert len(list(SOURCE.glob("docs/*.md"))) <= 24
    assert len(text_of("docs/*.md").split()) <= 27_000


def test_the_code_cites_only_pages_that_exist():
    cited = found(r"\bdocs/\w+\.md", CODE + HEADERS + text_of("python/**/*.py", "scripts/*"))
    assert [name for name in cited if not (SOURCE / name).exists()] == []


def test_the_shim_includes_nothing_of_the_fakes():
    ours = {path.name for path in SOURCE.glob("src/**/*.h")}
    theirs = {path.name for path in SOURCE.glob("stubs/**/*.h")} - ours
    included = found(r'#include "(?:.*/)?(.*)"', text_of("src/**/*.[ch]"))
    assert included & theirs == set()


def test_ci_runs_the_readmes_two_commands():
    scripts = re.findall(r"```sh\n(.*?)```", text_of("README.md"), re.DOTALL)[1]
    for script in found(r"^\S+", scripts):
        assert f"step {script}\n" in text_of(".ci/run")


def test_every_file_that_embedders_copy_names_its_licence():
    paths = [*SOURCE.glob("src/**/*.*"), *SOURCE.glob("include/**/*.*")]
    assert paths
    line = "SPDX-License-Identifier: MIT"
    assert [path for path in paths if line not in path.read_text()[:100]] == []
