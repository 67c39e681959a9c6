"""The interactive loop: editing, history and highlighting."""

from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.styles import Style
from pygments.lexers.sql import SqlLexer

from compat.syntax.redaction import redact
from gateway.shell.completion import SqlCompleter
from gateway.shell.connection import Connection
from gateway.shell.scripts import is_complete
from gateway.shell.shell import Shell
from gateway.shell.terminal import say, visible

_LEAVING = ("exit", "quit", ".exit")
# The terminal's own colours, which suit its background.
_STYLE = {
    "prompt": "bold",
    "pygments.keyword": "ansiblue bold",
    "pygments.name.builtin": "ansicyan",
    "pygments.literal.string": "ansigreen",
    "pygments.literal.number": "ansimagenta",
    "pygments.comment": "ansibrightblack italic",
}


class _History(FileHistory):
    """Only its user can read it, and it holds no secret. A shell works without one."""

    def store_string(self, string: str) -> None:
        if not string.startswith(" ") and redact(string) == string:
            with suppress(OSError):
                file = Path(str(self.filename))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch(0o600)
                super().store_string(string)


def converse(shell: Shell, connection: Connection, history: Path, greeting: str) -> None:
    """Until Ctrl-D. Raises Quit and SetupError."""
    completer = SqlCompleter(connection)
    session: PromptSession[str] = PromptSession(
        multiline=True,
        lexer=PygmentsLexer(SqlLexer),
        style=Style.from_dict(_STYLE),
        include_default_pygments_style=False,
        history=_History(history),
        auto_suggest=AutoSuggestFromHistory(),
        completer=completer,
        complete_in_thread=True,
        complete_while_typing=False,
        key_bindings=_keys(),
        prompt_continuation=lambda width, line, wraps: " " * width if wraps else "-> ".rjust(width),
        enable_open_in_editor=True,
        enable_suspend=True,
        tempfile_suffix=".sql",
    )
    # Not before, because loading the engine would slow the drawing.
    session.app.after_render += lambda _: connection.start()
    say(greeting)
    while True:
        place = ".".join(filter(None, connection.place)) or "floegate"
        try:
            text = session.prompt([("class:prompt", f"{visible(place)}> ")])
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        if _word(text) in _LEAVING:
            return
        try:
            shell.run(".help" if _word(text) == "help" else text)
        except KeyboardInterrupt:
            say("\rCancelled.")
        completer.forget()


def _word(text: str) -> str:
    return text.strip().removesuffix(";").lower()


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def run_or_go_on(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif _word(buffer.text) in (*_LEAVING, "help") or is_complete(buffer.text):
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    @keys.add("escape", "enter")
    def add_line(event: KeyPressEvent) -> None:
        event.current_buffer.newline()

    return keys
