"""Typing into the shell through a real terminal, and reading its screen."""

import os
import re
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

import pexpect
import pyte
import pytest

from tests.stack import floegate
from tests.stack.floegate import START_SECONDS, wait_until

README = Path(__file__).parents[3] / "README.md"
UP = "\x1b[A"


class Terminal:
    def __init__(self, process):
        self.process = process
        self.screen = pyte.Screen(100, 60)
        self.screen.write_process_input = process.send
        self._stream = pyte.ByteStream(self.screen)

    @property
    def text(self):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            while True:
                self._stream.feed(self.process.read_nonblocking(2**16, 0.01))
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def type(self, keys, then, seconds=60):
        """Waits until the screen ends with the pattern `then`."""
        self.process.send(keys)
        try:
            return wait_until(lambda: re.search(rf"{then}\Z", self.text, re.DOTALL), seconds)
        except AssertionError:
            raise AssertionError(f"no {then!r} in:\n{self.text}") from None


@contextmanager
def shell(folder, *arguments):
    program, *start = floegate.COMMAND[:-1]
    environment = {**os.environ, "TERM": "xterm-256color", "FLOEGATE_SPARK__MEMORY": "1200MiB"}
    environment.pop("NO_COLOR", None)
    process = pexpect.spawn(
        program,
        [*start, "sql", *map(str, arguments)],
        cwd=folder,
        env=environment,
        dimensions=(60, 100),
        # Tests that run in the background would hand down their deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        terminal = Terminal(process)
        terminal.type("", ">")
        yield terminal
        process.sendeof()
        assert process.expect(pexpect.EOF, timeout=60) == 0
        assert process.wait() == 0
    finally:
        process.close(force=True)


# It starts a Spark of its own.
@pytest.mark.services
def test_the_readme_leads_from_a_csv_to_an_answer_beside_a_running_server(server, tmp_path):
    text = README.read_text()
    (tmp_path / "trips.csv").write_text(re.search(r"printf '(.*)' > trips.csv", text)[1].replace("\\n", "\n"))
    create, select = re.search(r"```sql\n(.*?)```", text, re.DOTALL)[1].splitlines()
    (other := tmp_path / "other").mkdir()
    with shell(tmp_path, "--data-dir", server.data_dir, "--catalog", f"other={other}") as terminal:
        terminal.type(create + "\r", r"CREATE TABLE: 3 rows \(.*>", START_SECONDS)
        terminal.type(select + "\r", r"│ Lima +│ +7.5 │\n│ Oslo +│ +30.5 │.*2 rows.*>")
        assert server.rows("SELECT count(*) FROM iceberg.default.trips") == [[3]]
        terminal.type("CREATE SCHEMA other.s; CREATE TABLE other.s.t AS SELECT 'Lima' city;\r", r": 1 row .*>")
        terminal.type("SELECT fare * 2 FROM trips JOIN other.s.t USING (city);\r", r" 15.0 │.*>")
        terminal.type("USE other.s;\r", "other.s>")
    server.query("DROP TABLE iceberg.default.trips")


def test_editing_completion_history_and_errors(server, tmp_path):
    with shell(tmp_path, "--server", server.url, "--data-dir", tmp_path) as terminal:
        terminal.type("SELECT name\r", r"floegate> SELECT name\n +->")
        assert terminal.screen.buffer[1][len("floegate> ")].fg == "blue"
        terminal.type("FROM tpc\t", "FROM tpch")
        terminal.type(".ti\t", r"tpch\.tiny")
        terminal.type(".reg\t", r"tiny\.region")
        terminal.type(" r WHERE r.regi\t", r"r\.regionkey")
        terminal.type(" = 2;\r", r"│ ASIA +│.*1 row \(.*>")
        terminal.type(UP, r"1 row.*> SELECT name\n +-> FROM tpch.tiny.region r WHERE r.regionkey = 2;")
        terminal.type("\x03", r";\nfloegate>")
        terminal.type("SELECT 1 + nothing;\r", r"\n  SELECT 1 \+ nothing\n {13}\^\nfloegate>")
        terminal.type("SELECT chr(27) || ']0;owned' || chr(7);\r", r"\\u001b\]0;owned\\u0007 │.*>")
        assert terminal.screen.title == ""
        terminal.type("CREATE SECRET s (TYPE wrong, TOKEN 'hunter2');\r", r"hunter2'\);\n[A-Z_]+:.*>")
    history = tmp_path / "shell_history"
    assert ("nothing" in history.read_text(), "hunter2" in history.read_text()) == (True, False)
    assert history.stat().st_mode & 0o777 == 0o600


def test_progress_is_shown_and_ctrl_c_cancels(gateway, tmp_path):
    with shell(tmp_path, "--server", gateway.url, "--data-dir", tmp_path) as terminal:
        terminal.type("block;\r", r"Running .* 25%  70 rows read  \(Ctrl-C cancels\)")
        terminal.type("\x03", r"block;\nCancelled.\nfloegate>")
        wait_until(lambda: gateway.engine.closed)
        terminal.type("one;\r", r"1 row.*>")
