"""The key of hash masks, which must outlive the process for a hash to stay the same."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from engine.settings import SetupError

_FILE = "hash-mask.key"


def stored_hash_key(data_dir: Path) -> str:
    path = data_dir / _FILE
    if not path.exists():
        data_dir.mkdir(parents=True, exist_ok=True)
        # Only its owner can read a temporary file. Of two gateways that start at once, the first link wins.
        with NamedTemporaryFile("w", dir=data_dir) as made, suppress(FileExistsError):
            made.write(secrets.token_hex(32))
            made.flush()
            os.fsync(made.fileno())
            os.link(made.name, path)
    if not (key := path.read_text().strip()):
        raise SetupError(f"{path} is empty: restore the key of hash masks, or remove the file to make another")
    return key
