"""What lets one user reach one table's files in S3: keys, renewed as they near their end, or a catalog that signs."""

import math
import threading
import time
from collections.abc import Callable, Mapping

from compat.errors import TrinoError
from engine.catalogs.documents import Document

ACCESS_KEY = "s3.access-key-id"
SECRET_KEY = "s3.secret-access-key"
SESSION_TOKEN = "s3.session-token"
EXPIRY = "s3.session-token-expires-at-ms"
KEY_SETTINGS = (ACCESS_KEY, SECRET_KEY, SESSION_TOKEN, EXPIRY)
GCS_TOKEN = "gcs.oauth2.token"
REMOTE_SIGNING = "s3.remote-signing-enabled"

# Iceberg's Java client asks for new keys in their last five minutes.
_RENEWAL_SECONDS = 360
_RETRY_SECONDS = 2

Config = Mapping[str, str]
# Takes and gives the documents of Iceberg's API for remote signing.
Signer = Callable[[Document], Document]


def seconds_left(config: Config) -> float:
    expiry = config.get(EXPIRY, "")
    return int(expiry) / 1000 - time.time() if expiry.isdecimal() and SESSION_TOKEN in config else math.inf


class StorageKeys:
    """Lives for one statement. Safe to use from any thread. `renew` and `sign` ask the catalog as the user."""

    def __init__(self, config: Config, renew: Callable[[], Config] | None = None, sign: Signer | None = None) -> None:
        self.first = config
        self.is_signed = sign is not None
        self.refusal: TrinoError | None = None  # Why the files cannot be reached, which Spark's error would garble.
        self._renew = renew
        self._sign = sign
        self._lock = threading.Lock()
        self._renew_at = math.inf
        self._accept(config)

    def current(self) -> Config:
        """Raises TrinoError only if the keys have expired and cannot be renewed."""
        with self._lock:
            if self._renew and time.monotonic() >= self._renew_at:
                try:
                    self._accept(self._renew())
                    self.refusal = None
                except TrinoError as error:
                    self._renew_at = time.monotonic() + _RETRY_SECONDS
                    if seconds_left(self._config) <= _RETRY_SECONDS:
                        self.refusal = error
            if self.refusal:
                raise self.refusal
            return self._config

    def sign(self, request: Document) -> Document:
        assert self._sign, "only a table whose requests are signed is told where to ask"
        try:
            signed = self._sign(request)
        except TrinoError as error:
            self.refusal = error
            raise
        self.refusal = None
        return signed

    def _accept(self, config: Config) -> None:
        self._config = config
        left = seconds_left(config)
        self._renew_at = time.monotonic() + max(left - _RENEWAL_SECONDS, left / 2, 0.1)
