"""Java's archive of loaded classes, with which Spark gives its first answer much sooner.

It is made once, in the background, from the classes that a run has loaded. Java ignores one that does not fit.
"""

import hashlib
import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from engine.spark.jars import SPARK_JARS
from engine.spark.process import class_path

_LIST = "classes.list"  # In the JVM's own folder.
_IDLE_SECONDS = 20
_LOWEST_PRIORITY = 19
# Each installation has its own, of about 200 MB.
_MOST_ARCHIVES = 3


class ClassArchive:
    """`jars` must come first on the class path, after Spark's own."""

    def __init__(self, java: Path, jars: Sequence[Path], cache: Path) -> None:
        self._java, self._jars = java, jars
        files = [java.resolve(), SPARK_JARS, *jars]
        facts = repr([(str(file), file.stat().st_mtime_ns) for file in files])
        self._file = cache / f"classes-{hashlib.sha256(facts.encode()).hexdigest()[:16]}.jsa"
        self._unfinished = cache / "classes.unfinished"
        self._lock = FileLock(cache / "classes.lock", thread_local=False)
        self._is_wanted = not self._file.exists()
        self._last_busy = time.monotonic()
        self._dump: subprocess.Popen[bytes] | None = None

    @property
    def java_option(self) -> str:
        return f"-XX:DumpLoadedClassList={_LIST}" if self._is_wanted else f"-XX:SharedArchiveFile={self._file}"

    def tend(self, folder: Path, is_idle: bool) -> None:
        """To be called every so often. `folder` is the JVM's own."""
        # The archive is a saving only, and so is not worth an error.
        with suppress(OSError, Timeout):
            if self._dump and self._dump.poll() is not None:
                self._finish(has_succeeded=self._dump.returncode == 0)
            elif not is_idle:
                self._last_busy = time.monotonic()
            elif self._is_wanted and time.monotonic() - self._last_busy > _IDLE_SECONDS:
                self._start(folder)

    def close(self) -> None:
        self._is_wanted = False
        if dump := self._dump:
            dump.kill()
            dump.wait()
            self._finish(has_succeeded=False)

    def _start(self, folder: Path) -> None:
        self._is_wanted = False
        if self._file.exists():
            return
        self._lock.acquire(timeout=0)
        options = [
            "-Xshare:dump",
            f"-XX:SharedClassListFile={folder / _LIST}",
            f"-XX:SharedArchiveFile={self._unfinished}",
        ]
        command = [str(self._java), *options, "-cp", class_path(self._jars)]
        self._dump = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder
        )
        os.setpriority(os.PRIO_PROCESS, self._dump.pid, _LOWEST_PRIORITY)

    def _finish(self, has_succeeded: bool) -> None:
        self._dump = None
        try:
            if has_succeeded:
                self._unfinished.replace(self._file)
                archives = sorted(self._file.parent.glob("classes-*.jsa"), key=lambda file: file.stat().st_mtime)
                for file in archives[:-_MOST_ARCHIVES]:
                    file.unlink()
            self._unfinished.unlink(missing_ok=True)
        finally:
            self._lock.release()
