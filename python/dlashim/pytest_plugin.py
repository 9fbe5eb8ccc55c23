"""The `dla` fixture. pytest loads this in every project, so it does nothing until a test asks.

Messages are read from DLASHIM_MESSAGE_FILE, to which child processes add theirs too. A log
callback would miss those, and would need the interpreter's lock on the fakes' own threads.
"""

from __future__ import annotations

import os
import re
import sys
import tempfile
from contextlib import contextmanager
from typing import Iterator, NamedTuple

import pytest

from . import _native
from ._fakes import VARIABLES, Fakes

_LINE = re.compile(r"^dlashim: (\w+) \[([\w-]+)\] (.*)\n", re.MULTILINE)

# What an injected fault leads to, as the calls that depend on the failed one fail in their turn.
_AFTER_ANY_FAULT = {"call-failed"}
_AFTER_TASK_FAULT = {"task-failed"}


class Message(NamedTuple):
    level: str  #: "error", "warning" or "note"
    id: str
    text: str

    def __str__(self) -> str:
        return f"dlashim: {self.level} [{self.id}] {self.text}"


class Fixture(Fakes):
    """What `dla` gives: the fakes' controls, and the messages of this test."""

    def __init__(self, message_file: str) -> None:
        super().__init__()
        self.reset()
        os.environ["DLASHIM_MESSAGE_FILE"] = self._message_file = message_file
        self._allowed: set[str] = set()
        self._accounted_for: set[int] = set()  # indices into `messages`
        self._has_passed = False

    @property
    def messages(self) -> list[Message]:
        """The notes, warnings and errors so far, with those of child processes."""
        with open(self._message_file, encoding="utf-8", errors="replace", newline="\n") as file:
            return [Message(*fields) for fields in _LINE.findall(file.read())]

    def allow(self, id: str) -> None:
        """This message does not fail the test, and need not come."""
        self._allow_in_run(id)
        self._allowed.add(id)

    @contextmanager
    def expect(self, id: str, match: str | None = None) -> Iterator[list[Message]]:
        """The block must draw this message, with `match` found in its text as a regex.

        The list that it gives is filled with the matching messages when the block ends.
        """
        __tracebackhide__ = True
        self._allow_in_run(id)
        first = len(self.messages)
        caught: list[Message] = []
        try:
            yield caught
        finally:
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
            for id in _AFTER_ANY_FAULT | _AFTER_TASK_FAULT:
                self._allow_in_run(id)

    def _allow_in_run(self, id: str) -> None:
        """Checks the ID, and keeps it from failing a `dlashim run --strict` around pytest."""
        _native.check(self._shim, self._control.dlashim_fake_allow(_native.c_text(id, "the ID")))

    def _fail_if_unexpected(self) -> None:
        allowed = set(self._allowed)
        problems: dict[Message, int] = {}
        for index, message in enumerate(self.messages):
            if message.id == "fault":
                allowed |= _AFTER_ANY_FAULT
            if message.id == "fault" and message.text.startswith("task "):
                allowed |= _AFTER_TASK_FAULT
            is_problem = message.level != "note" and message.id not in allowed
            if is_problem and index not in self._accounted_for:
                problems[message] = problems.get(message, 0) + 1
        lines = [
            f"{message} ({count} times)" if count > 1 else str(message)
            for message, count in problems.items()
        ]
        if lines:
            first_id = next(iter(problems)).id
            lines.append(f'If that is what the test is for, use `with dla.expect("{first_id}"):`.')
            pytest.fail("\n".join(lines), pytrace=False)


_running: Fixture | None = None
# A test that awaits its clean-up, with its objects. Dropping those sooner could wait for a job.
_finished: tuple[Fixture, list[_native.Reference]] | None = None


@contextmanager
def _undoing_activation() -> Iterator[None]:
    """A test that does not ask for the fakes must not pass on them because an earlier one did."""
    saved = {name: os.environ.get(name) for name in [*VARIABLES, "DLASHIM_MESSAGE_FILE"]}
    were_active = _native.fakes_are_active
    try:
        yield
    finally:
        _native.fakes_are_active = were_active
        for name, value in saved.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@pytest.fixture
def dla() -> Iterator[Fixture]:
    """Fresh fakes of the DLA, NvSci and CUDA. A warning or error that is not expected fails."""
    global _running, _finished
    with tempfile.NamedTemporaryFile(prefix="dlashim-") as messages, _undoing_activation():
        _running = fixture = Fixture(messages.name)
        yield fixture
        _running = None
        _finished = (fixture, _native.Reference.all())
        # Other fixtures' teardown, and work that was still pending, may have had more to say.
        if fixture._has_passed:
            fixture._fail_if_unexpected()


@pytest.hookimpl(trylast=True)
def pytest_runtest_call() -> None:
    """Runs after a test that has not raised, so that a message is a failure and not an error."""
    if _running:
        _running._fail_if_unexpected()
        _running._has_passed = True


def pytest_runtest_logfinish() -> None:
    """Cleans up once pytest has let go of the test's fixtures, whose finalizers may call CUDA."""
    global _finished
    if _finished:
        # Through these, pytest would keep a failed test's variables until the next test starts.
        for name in ["last_exc", "last_traceback", "last_type", "last_value"]:
            vars(sys).pop(name, None)
        with _undoing_activation():
            _finished[0].reset()
        _finished = None
