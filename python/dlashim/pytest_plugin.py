"""The `dla` fixture. pytest loads this in every project, so it does nothing until a test asks.

Each test has a ledger, as `dlashim run` has: a file that this process and its children map, and
that gets every message. A log callback would miss the children's, and would need the interpreter's
lock on the fakes' own threads.
"""

from __future__ import annotations

import ctypes
import itertools
import os
import re
import sys
import tempfile
import warnings
from contextlib import contextmanager
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p
from typing import Any, Dict, Generator, Iterator, NamedTuple, Optional

import pytest

from . import _native
from ._fakes import VARIABLES, Fakes

# A message's line in the journal, and then those of its stacks, which start with a capital.
_RECORD = re.compile(r"([a-z]+) ([\w-]+) ([^\n\0]*)\n((?:[A-Z][^\n\0]*\n)*)")

_RUN_VARIABLE = "DLASHIM_RUN"
_VARIABLES = [*VARIABLES, _RUN_VARIABLE]
_Variables = Dict[str, Optional[str]]

_PRIVATE_CONTROL: _native.Prototypes = {
    "dlf_test_file_size": (c_size_t, []),
    "dlf_test_begin": (c_int, [c_char_p]),
    "dlf_test_journal": (c_void_p, [c_void_p, c_void_p]),
    "dlf_test_expect": (c_int, [c_char_p]),
    "dlf_test_accepts": (c_bool, [c_char_p, c_char_p]),
    "dlf_test_show_stacks": (c_char_p, [c_char_p]),
    "dlf_test_suggest": (c_char_p, [c_char_p, c_char_p, c_void_p, c_size_t]),
    "dlf_test_entry": (c_char_p, [c_size_t, c_void_p]),
    "dlashim_fake_allow_from": (c_int, [c_char_p]),
    "dlf_test_look": (None, [c_bool]),
    "dlf_test_end": (None, []),
    "dlf_report_afresh": (None, []),
}


class Message(NamedTuple):
    level: str  #: "error", "warning" or "note"
    id: str
    text: str

    def __str__(self) -> str:
        return f"dlashim: {self.level} [{self.id}] {self.text}"

    def _follows_from(self, fault: Message) -> bool:
        """The calls that depend on what was made to fail then fail in their turn."""
        if self.id == "task-failed":
            return fault.text.startswith("task ") and "an earlier task on this handle" in self.text
        return self.id == "call-failed"


class _Finding(NamedTuple):
    message: Message
    stacks: bytes  #: in the library's own form


class _Journal(NamedTuple):
    lines: str  #: with zeros where a line has not been finished
    overflowed: bool


class Fixture(Fakes):
    """What `dla` gives: the fakes' controls, and the messages of this test."""

    def __init__(self) -> None:
        super().__init__()
        self.reset()
        _native.declare(self._control, _PRIVATE_CONTROL)
        self._accounted_for: set[int] = set()  # indices into `messages`
        self._has_passed = False
        self._last_journal: _Journal | None = _Journal("", False)  # None while there is a ledger

    @contextmanager
    def _keeping_ledger(self) -> Iterator[None]:
        with tempfile.NamedTemporaryFile(prefix="dlashim-") as file:
            # All its room is taken now, so that a full disk cannot lose a message later.
            os.posix_fallocate(file.fileno(), 0, self._control.dlf_test_file_size())
            if error := self._control.dlf_test_begin(os.fsencode(file.name)):
                raise OSError(error, os.strerror(error), file.name)
            os.environ[_RUN_VARIABLE] = file.name
            self._last_journal = None
            try:
                yield
            finally:
                self._last_journal = self._read_journal()
                self._control.dlf_test_end()

    def _read_journal(self) -> _Journal:
        if self._last_journal:
            return self._last_journal
        size, overflowed = c_size_t(), c_bool()
        start = self._control.dlf_test_journal(ctypes.byref(size), ctypes.byref(overflowed))
        lines = ctypes.string_at(start, size.value).decode(errors="replace")
        return _Journal(lines, overflowed.value)

    def _read_findings(self) -> list[_Finding]:
        records = _RECORD.findall(self._read_journal().lines)
        return [_Finding(Message(*fields), stacks.encode()) for *fields, stacks in records]

    @property
    def messages(self) -> list[Message]:
        """The notes, warnings and errors so far, with those of child processes."""
        return [finding.message for finding in self._read_findings()]

    def allow(self, id: str) -> None:
        """This ID, or ID:PATTERN as for `dlashim run --allow`, does not fail the test."""
        _native.check(self._shim, self._control.dlashim_fake_allow(_native.c_text(id, "the ID")))

    def allow_from(self, path: str | os.PathLike[str]) -> None:
        """Allows each entry of a file, as `dlashim run --allow-from` does."""
        allow_from = self._control.dlashim_fake_allow_from
        _native.check(self._shim, allow_from(_native.c_text(path, "the path")))

    @contextmanager
    def expect(self, id: str, match: str | None = None) -> Iterator[list[Message]]:
        """The block must draw this message, with `match` found in its text as a regex.

        The list that it gives is filled with the matching messages when the block ends.
        """
        __tracebackhide__ = True
        self._allow_in_run(id)
        self._control.dlf_test_look(False)
        first = len(self.messages)
        caught: list[Message] = []
        # A pair of lines is reported once, and the block must neither lack nor use up its report.
        self._control.dlf_report_afresh()
        try:
            yield caught
        finally:
            self._control.dlf_test_look(False)
            self._control.dlf_report_afresh()
            drawn = self.messages[first:]
            for index, message in enumerate(drawn, first):
                if message.id == id and re.search(match or "", message.text):
                    self._accounted_for.add(index)
                    caught.append(message)
        if not caught:
            wanted = f"[{id}] matching {match!r}" if match else f"[{id}]"
            others = "".join(f"\n{message}" for message in drawn)
            pytest.fail(f"dlashim: the expected message {wanted} never came{others}")

    def configure(self, **options: object) -> None:
        super().configure(**options)
        if "fail" in options:
            for id in ["call-failed", "task-failed"]:
                self._allow_in_run(id)

    def _allow_in_run(self, id: str) -> None:
        """Checks the ID, and keeps it from failing a `dlashim run --strict` around pytest."""
        _native.check(self._shim, self._control.dlf_test_expect(_native.c_text(id, "the ID")))

    def _allow_for_session(self, config: pytest.Config) -> None:
        for entry in config.getoption("dla_allow"):
            self.allow(entry)
        for path in config.getoption("dla_allow_from"):
            self.allow_from(path)
        for entry, _ in self._list_entries():
            _entries.setdefault(entry, False)

    def _list_entries(self) -> Iterator[tuple[str, bool]]:
        """Each allowed entry, and whether it has matched a finding."""
        matched = c_bool()
        for index in itertools.count():
            entry = self._control.dlf_test_entry(index, ctypes.byref(matched))
            if entry is None:
                return
            yield entry.decode(errors="replace"), matched.value

    def _note_matches(self) -> None:
        for entry, has_matched in self._list_entries():
            # An ID that a test allows for itself only says that the message may come.
            if ":" in entry or entry in _entries:
                _entries[entry] = _entries.get(entry, False) or has_matched

    def _fail_if_unexpected(self, at_end: bool) -> None:
        if text := self._describe_unexpected(at_end):
            pytest.fail(text, pytrace=False)

    def _find_unexpected(self) -> dict[_Finding, int]:
        """Counts each finding that fails the test."""
        faults: list[Message] = []
        problems: dict[_Finding, int] = {}
        for index, finding in enumerate(self._read_findings()):
            message = finding.message
            if message.id == "fault":
                faults.append(message)
            is_accepted = self._control.dlf_test_accepts(message.id.encode(), finding.stacks)
            is_excused = index in self._accounted_for or any(map(message._follows_from, faults))
            if message.level != "note" and not is_accepted and not is_excused:
                problems[finding] = problems.get(finding, 0) + 1
        return problems

    def _describe(self, finding: _Finding, count: int, others: list[bytes]) -> str:
        message = finding.message
        stacks = self._control.dlf_test_show_stacks(finding.stacks).decode(errors="replace")
        array = (c_char_p * len(others))(*others)
        suggest = self._control.dlf_test_suggest
        entry = suggest(message.id.encode(), finding.stacks, array, len(others))
        times = f" ({count} times)" if count > 1 else ""
        return f'{message}{times}\n{stacks}    to accept it: dla.allow("{entry.decode()}")'

    def _describe_unexpected(self, at_end: bool) -> str:
        self._control.dlf_test_look(at_end)
        problems = self._find_unexpected()
        stacks: dict[str, set[bytes]] = {}
        for finding in problems:
            stacks.setdefault(finding.message.id, set()).add(finding.stacks)
        lines = [
            self._describe(finding, count, list(stacks[finding.message.id] - {finding.stacks}))
            for finding, count in problems.items()
        ]
        if lines:
            first_id = next(iter(problems)).message.id
            lines.append(f'If that is what the test is for, use `with dla.expect("{first_id}"):`.')
        journal = self._read_journal()
        if journal.overflowed:
            lines.append("dlashim: the test drew more messages than can be kept; split it")
        if at_end and "\0" in journal.lines:
            lines.append("dlashim: a message is lost, since its process died while recording it")
        return "\n".join(lines)


class _Finished(NamedTuple):
    """A test that awaits its clean-up."""

    fixture: Fixture
    objects: list[_native.Reference]  #: Dropping these sooner could wait for a job.
    variables: _Variables  #: as `dla` found and left them


_running: Fixture | None = None
_finished: _Finished | None = None
_variables_at_start: _Variables = {}
_entries: dict[str, bool] = {}  # whether each allowed entry has matched a finding in any test


def _read_variables() -> _Variables:
    return {name: os.environ.get(name) for name in _VARIABLES}


def _write_variables(variables: _Variables) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


@contextmanager
def _undoing_activation() -> Iterator[_Variables]:
    """A test that does not ask for the fakes must not pass on them because an earlier one did."""
    saved = _read_variables()
    were_active = _native.fakes_are_active
    try:
        yield saved
    finally:
        _native.fakes_are_active = were_active
        _write_variables(saved)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("dlashim")
    group.addoption(
        "--dla-allow",
        action="append",
        default=[],
        metavar="ID[:PATTERN]",
        help="accept this finding in every test that uses `dla`",
    )
    group.addoption(
        "--dla-allow-from",
        action="append",
        default=[],
        type=os.path.abspath,
        metavar="FILE",
        help="the same for each line of a file",
    )
    group.addoption(
        "--dla-delays",
        action="store_true",
        help="delay threads in the tests that use `dla`, to show those that rely on timing; only "
        "dlashim's findings fail such a test",
    )


@pytest.fixture
def dla(request: pytest.FixtureRequest) -> Iterator[Fixture]:
    """Fresh fakes of the DLA, NvSci and CUDA. A warning or error that is not expected fails."""
    global _running, _finished
    if os.environ.get("DLASHIM_CHECK", "").strip().lower() == "off":
        text = "DLASHIM_CHECK=off is set, so `dla` looks for no misuse and no race; unset it"
        warnings.warn(pytest.PytestWarning(text), stacklevel=1)
    with _undoing_activation() as saved:
        fixture = Fixture()
        if request.config.getoption("dla_delays"):
            fixture.configure(delays="on")
        with fixture._keeping_ledger():
            fixture._allow_for_session(request.config)
            _running = fixture
            yield fixture
            _running = None
            _finished = _Finished(fixture, _native.Reference.all(), saved)
            # Other fixtures' teardown, and work that was still pending, may have had more to say.
            try:
                if fixture._has_passed:
                    fixture._fail_if_unexpected(at_end=True)
            finally:
                fixture._note_matches()


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    for entry, has_matched in _entries.items():
        if not has_matched:
            text = f'the allowed entry "{entry}" matched no finding in any test; remove it'
            terminalreporter.write_line(str(Message("note", "unused-option", text)))


def pytest_runtest_logstart() -> None:
    global _variables_at_start
    _variables_at_start = _read_variables()


@pytest.hookimpl(trylast=True)
def pytest_runtest_call() -> None:
    """Runs after a test that has not raised, so that a message is a failure and not an error."""
    if _running:
        _running._fail_if_unexpected(at_end=False)
        _running._has_passed = True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """Delays trip watchdogs and timed waits, so with them a test's own failure does not count."""
    report = (yield).get_result()
    if not (_running and report.when == "call" and report.failed):
        return
    if not item.config.getoption("dla_delays"):
        return
    if findings := _running._describe_unexpected(at_end=False):
        report.longrepr = findings
    else:
        report.outcome = "skipped"
        report.wasxfail = "its own failure does not count with --dla-delays"
        _running._has_passed = True


def pytest_runtest_logfinish() -> None:
    """Cleans up once pytest has let go of the test's fixtures, whose finalizers may call CUDA."""
    global _finished
    if not _finished:
        return
    # Through these, pytest would keep a failed test's variables until the next test starts.
    for name in ["last_exc", "last_traceback", "last_type", "last_value"]:
        vars(sys).pop(name, None)
    # A `monkeypatch` that outlasts `dla` puts back the values that it found during the test.
    for name, value in _read_variables().items():
        if value != _variables_at_start.get(name):
            _write_variables({name: _finished.variables[name]})
    with _undoing_activation():
        _finished.fixture.reset()
    _finished = None
