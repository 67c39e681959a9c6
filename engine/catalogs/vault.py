"""The secrets and attached catalogs of a data directory, encrypted in one file that several processes may share."""

import base64
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

import orjson
from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from filelock import FileLock

from compat.errors import ErrorCode, TrinoError
from engine.catalogs.attachment import Attachment
from engine.catalogs.credentials import Secret
from engine.settings import SetupError
from engine.stored_keys import stored_key

_VERSION = 1
_LOCK_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Contents:
    secrets: dict[str, Secret] = field(default_factory=dict)
    catalogs: dict[str, Attachment] = field(default_factory=dict)


class Vault:
    """With no `key`, it makes one in the data directory. Raises CATALOG_STORE_ERROR."""

    def __init__(self, data_directory: Path, key: str | None) -> None:
        self._path = data_directory / "attached.json"
        self._key_file = data_directory / "secrets.key"
        self._key = key

    def stamp(self) -> object:
        """Differs after any process has made a change."""
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def read(self) -> Contents:
        try:
            document = orjson.loads(self._path.read_bytes())
            if document["version"] != _VERSION:
                raise self._failure("is from a later Floegate: upgrade this one")
            plain = orjson.loads(self._cipher(may_make_key=False).decrypt(document["encrypted"]))
            secrets = {name: Secret.model_validate(secret) for name, secret in plain["secrets"].items()}
            return Contents(
                secrets, {name: Attachment.model_validate(each) for name, each in plain["catalogs"].items()}
            )
        except (FileNotFoundError, NotADirectoryError):
            return Contents()
        except InvalidToken:
            raise self._failure("has another key: restore server.secrets_key or secrets.key, or remove it") from None
        except (OSError, ValueError, KeyError, TypeError, SetupError):
            raise self._failure("cannot be read: restore it, or remove it") from None

    @contextmanager
    def changing(self) -> Iterator[Contents]:
        """What the block leaves in the contents is stored, unless it fails."""
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
                yield (contents := self.read())
                self._write(contents)
        except OSError:
            raise self._failure("cannot be written") from None

    def _write(self, contents: Contents) -> None:
        plain = {
            "secrets": {name: secret.revealed() for name, secret in contents.secrets.items()},
            "catalogs": {name: attachment.model_dump() for name, attachment in contents.catalogs.items()},
        }
        encrypted = self._cipher(may_make_key=True).encrypt(orjson.dumps(plain)).decode()
        with NamedTemporaryFile(dir=self._path.parent, delete=False) as draft:
            draft.write(orjson.dumps({"version": _VERSION, "encrypted": encrypted}))
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, self._path)

    def _cipher(self, may_make_key: bool) -> MultiFernet:
        """A key that is configured later takes over from the file's at the next change."""
        keys = [self._key] if self._key else []
        if self._key_file.exists() or (may_make_key and not keys):
            keys.append(stored_key(self._key_file))
        if not keys:
            raise InvalidToken
        return MultiFernet([Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest())) for key in keys])

    def _failure(self, problem: str) -> TrinoError:
        reason = f"The data directory's {self._path.name}, which holds secrets and attached catalogs, {problem}"
        return TrinoError(ErrorCode.CATALOG_STORE_ERROR, reason)
