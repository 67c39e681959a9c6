"""Which files a statement may touch. The answer is the same for every user."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from compat.errors import ErrorCode, TrinoError
from engine.files.addresses import is_under, normalized, segments, shown
from engine.files.settings import FileSettings, OwnFileSettings

# These show the gateway's own memory and environment as files.
_SYSTEM_FOLDERS = ("/proc", "/sys", "/dev")


class Permissions:
    """A prefix that is above one of the `private` folders does not open it. Only one at or below it does."""

    def __init__(self, settings: FileSettings, private: Iterable[Path]) -> None:
        self.is_free = isinstance(settings, OwnFileSettings)
        self._prefixes = {"read": _places(settings.read), "write": _places(settings.write)}
        self._private = _places([*_SYSTEM_FOLDERS, *map(str, private)])

    def check(self, action: Literal["read", "write"], address: str, subject: str | None = None) -> tuple[str, ...]:
        """Gives the address's segments. A refusal speaks of `subject`, if the address is not the user's to know."""
        place = segments(address)
        closed = [folder for folder in self._private if is_under(place, folder)]
        if self.is_free or any(
            is_under(place, prefix) and all(is_under(prefix, folder) for folder in closed)
            for prefix in self._prefixes[action]
        ):
            return place
        subject = subject or f"'{shown(address)}'"
        reason = f"Access Denied: Cannot {action} {subject}: it is outside the prefixes of files.{action}"
        raise TrinoError(ErrorCode.PERMISSION_DENIED, reason)


def _places(addresses: Iterable[str]) -> list[tuple[str, ...]]:
    return [segments(normalized(address)) for address in addresses]
