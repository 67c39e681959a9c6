"""Keys that must outlive the process, such as that of hash masks."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from engine.settings import SetupError


def stored_key(path: Path) -> str:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # Only its owner can read a temporary file. Of two gateways that start at once, the first link wins.
        with NamedTemporaryFile("w", dir=path.parent) as made, suppress(FileExistsError):
            made.write(secrets.token_hex(32))
            made.flush()
            os.fsync(made.fileno())
            os.link(made.name, path)
    if not (key := path.read_text().strip()):
        raise SetupError(f"{path} is empty: restore the key, or remove the file to make another")
    return key
