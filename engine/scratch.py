"""Folders that last as long as their process. The next process clears away what a killed one left."""

import shutil
import tempfile
from pathlib import Path

from filelock import FileLock, Timeout


def claim_scratch(parent: Path, kind: str) -> tuple[Path, FileLock]:
    """A new folder, and the lock that keeps it for as long as it is held."""
    prefix = f"{kind}-scratch-"
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(parent / f"{kind}.lock"):
        for abandoned in parent.glob(f"{prefix}*"):
            try:
                with FileLock(abandoned / "lock", timeout=0):
                    shutil.rmtree(abandoned, ignore_errors=True)
            except (Timeout, PermissionError):
                continue
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
        lock = FileLock(folder / "lock", thread_local=False)
        lock.acquire()
    return folder, lock
