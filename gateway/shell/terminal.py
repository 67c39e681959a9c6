"""Writing to a terminal, which no value may drive."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import suppress

from gateway.shell.connection import Step

# Control characters but the line feed and the tab, and those that reorder text.
_ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_CLEAR_LINE = "\r\x1b[K"
_QUIET_SECONDS = 0.3
_BAR_CELLS = 20
_PAGER = "less -FRSX '-PsArrow keys scroll, and q goes back'"


def visible(text: str) -> str:
    """The escapes are JSON's, so JSON stays valid."""
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def styled(text: str, style: int, is_terminal: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if is_terminal and not os.environ.get("NO_COLOR") else text


def say(text: str) -> None:
    """For all that is not a result."""
    sys.stdout.flush()
    print(text, file=sys.stderr, flush=True)


def page(text: str, width: int) -> None:
    """Shows what does not fit on the screen in a pager, if there is one."""
    size, command = shutil.get_terminal_size(), shlex.split(os.environ.get("FLOEGATE_PAGER", _PAGER))
    if (width <= size.columns and text.count("\n") < size.lines - 2) or not (command and shutil.which(command[0])):
        sys.stdout.write(text)
        return
    sys.stdout.flush()
    pager = subprocess.Popen(command, stdin=subprocess.PIPE)
    with suppress(KeyboardInterrupt):
        pager.communicate(text.encode())
    # Ctrl-C is for the pager, which has the terminal until it ends.
    while pager.returncode is None:
        with suppress(KeyboardInterrupt):
            pager.communicate()


class ProgressLine:
    """One line on standard error that is drawn again and again, if that is a terminal."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._is_shown = False

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def show(self, step: Step) -> None:
        if not sys.stderr.isatty() or self.seconds < _QUIET_SECONDS:
            return
        parts = [step.state.capitalize() if step.state.isupper() else step.state, f"{self.seconds:.0f} s"]
        if step.total_tasks:
            share = min(1, step.completed_tasks / step.total_tasks)
            parts.append(f"{'█' * int(share * _BAR_CELLS):░<{_BAR_CELLS}} {share:.0%}")
        if step.rows_read:
            parts.append(f"{step.rows_read:,} rows read")
        line = visible("  ".join([*parts, "(Ctrl-C cancels)"]))[: shutil.get_terminal_size().columns - 1]
        self._draw(line)

    def clear(self) -> None:
        if self._is_shown:
            self._draw("")

    def _draw(self, line: str) -> None:
        sys.stdout.flush()
        self._is_shown = bool(line)
        print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
