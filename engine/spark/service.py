"""Spark as the rest of the engine sees it: started, lent out a session at a time, restarted if it dies, and closed."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

import structlog
from py4j.protocol import Py4JError, Py4JJavaError

from compat.errors import ErrorCode, TrinoError
from engine.request import Control, Identity
from engine.settings import SetupError, SparkSettings
from engine.spark import jars
from engine.spark.bridge import Bridge
from engine.spark.class_archive import ClassArchive
from engine.spark.configuration import MEBIBYTE, Memory, context_conf
from engine.spark.disk import DiskGuard
from engine.spark.failures import spark_lost
from engine.spark.java import find_java
from engine.spark.pool import SessionPool
from engine.spark.process import JavaProcess
from engine.spark.runtime import Runtime
from engine.spark.session import Session
from engine.spark.status import StatusReader
from engine.spark.stragglers import Stragglers
from engine.spark.warmup import warm_up
from engine.status import EngineStatus

_WATCH_SECONDS = 0.5
_RETRY_SECONDS = 10
# A local Spark has nothing to save, while a cluster must be told to release its executors.
_CLUSTER_STOP_SECONDS = 10

_log = structlog.get_logger()


class _CometUnavailable(Exception):
    pass


class Spark:
    """`object_storage` says whether tables are expected in a cloud, whose client is one more jar."""

    def __init__(self, settings: SparkSettings, work_dir: Path, relay_uri: str, object_storage: bool = False) -> None:
        self._settings = settings
        self._work_dir = work_dir
        self._relay_uri = relay_uri
        self._object_storage = object_storage
        self._memory = Memory.of(settings)
        self.tuning = self._memory.tuning
        self._closed = threading.Event()
        self._changed = threading.Condition()
        self._process: JavaProcess | None = None
        self._archive: ClassArchive | None = None
        self._runtime: Runtime | None = None
        self._pool: SessionPool | None = None
        self._stragglers: Stragglers | None = None
        self._disk: DiskGuard | None = None
        self._has_failed = False
        self._has_been_used = False
        self._restarts = 0
        self._status_reader = StatusReader()

    @property
    def is_ready(self) -> bool:
        return self._pool is not None and self._process is not None and self._process.is_alive

    def status(self) -> EngineStatus:
        pool, runtime = self._pool, self._runtime
        java = self._status_reader.read(runtime) if runtime else None
        return EngineStatus(pool.status() if pool else (), java, self._restarts)

    def start(self) -> str:
        """Blocks until queries can run, and says what runs them. Raises `SetupError`."""
        try:
            description = self._launch()
        except BaseException:
            self._give_up()
            raise
        threading.Thread(target=self._supervise, name="spark-supervisor", daemon=True).start()
        return description

    def close(self) -> None:
        self._closed.set()
        self._wake()
        self._stop()

    @contextmanager
    def lease(self, identity: Identity, control: Control, stores: Iterable[str] = ()) -> Iterator[Session]:
        """One of the user's sessions, able to reach files of these schemes. Waits for Spark to be up."""
        self._has_been_used = True
        with control.on_cancel(self._wake), self._changed:
            while (pool := self._pool) is None or not self.is_ready:
                control.raise_if_cancelled()
                if self._closed.is_set():
                    raise TrinoError(ErrorCode.SERVER_SHUTTING_DOWN, "Server is shutting down")
                if self._has_failed:
                    raise TrinoError(ErrorCode.NO_NODES_AVAILABLE, "Spark could not be started")
                self._changed.wait()
            runtime = self._runtime
        for jar in filter(None, map(jars.FOR_STORAGE.get, stores)):
            if runtime and not runtime.has_jar(jar.file_name):
                self._add_jar(runtime, jar)
        with pool.lease(identity.key, control) as session:
            yield session

    def _add_jar(self, runtime: Runtime, jar: jars.Jar) -> None:
        if not self._settings.is_local:
            reason = "A Spark cluster gets a cloud's client only when Floegate starts with a catalog that needs it"
            raise TrinoError(ErrorCode.NOT_SUPPORTED, reason)
        try:
            with Control.waiting_outside():
                runtime.add_jar(jars.fetch(jar, find_java(), jars.cache_directory()))
        except SetupError as error:
            raise TrinoError(ErrorCode.ICEBERG_FILESYSTEM_ERROR, str(error)) from None
        except Py4JError as error:
            raise spark_lost(error) from None

    def _launch(self) -> str:
        java = find_java()
        if not self._settings.comet:
            execution = "without Comet (turned off)"
        elif not jars.comet_has_library():
            execution = "without Comet (it runs only on Linux, on x86-64 and ARM64)"
        else:
            try:
                return self._boot(java, comet=True, execution=f"with Comet {jars.COMET.version}")
            except _CometUnavailable:
                self._stop()
                execution = "without Comet (its native library does not load on this machine)"
        return self._boot(java, comet=False, execution=execution)

    def _boot(self, java: Path, comet: bool, execution: str) -> str:
        cache = jars.cache_directory()
        # A local Spark loads the other clouds' clients when a table needs them.
        clients = [jars.AWS] if self._settings.is_local else list(jars.FOR_STORAGE.values())
        always = [jars.fetch(jar, java, cache) for jar in (jars.ICEBERG, *[jars.COMET] * comet)]
        paths = [*always, *(jars.fetch(jar, java, cache) for jar in clients * self._object_storage)]
        archive = ClassArchive(java, always, cache)
        options = [f"-Xmx{self._memory.heap // MEBIBYTE}m", archive.java_option]
        if comet:
            options.append(f"-Djava.library.path={jars.unpack_comet_library(always[-1])}")
        with self._changed:
            if self._closed.is_set():
                raise SetupError("Floegate was stopped while Spark was starting.")
            self._archive = archive
            self._process = process = JavaProcess(java, paths, options, self._work_dir)
        address = process.wait_for_address()
        if comet:
            _probe_comet(address)
        conf = context_conf(self._settings, self._memory, comet, paths)
        try:
            runtime = Runtime(address, self._memory, conf, self._settings.conf.keys())
        except Py4JError as error:
            reason = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else "Java stopped"
            first_line = str(reason).partition("\n")[0].rstrip(".")
            raise SetupError(f"Spark did not start ({first_line}): check [spark] and see {process.log}.") from None
        with self._changed:
            self._runtime, self._has_failed = runtime, False
            self._stragglers = Stragglers(runtime) if self._settings.is_local else None
            self._disk = DiskGuard(runtime, process.scratch, self._settings.max_query_disk)
            self._pool = SessionPool(partial(Session, runtime, self._relay_uri), self._settings.max_sessions)
            self._changed.notify_all()
        return (
            f"Spark {version('pyspark')} {execution}, {runtime.cores} cores, {self._memory.heap / 2**30:.1f} GiB heap"
        )

    def _supervise(self) -> None:
        if (runtime := self._runtime) and (process := self._process) and self._settings.is_local:
            open_session = partial(Session, runtime, self._relay_uri, self._settings.max_sessions)
            warm_up(open_session, process.scratch, lambda: not (self._has_been_used or self._closed.is_set()))
        while not self._closed.wait(_WATCH_SECONDS):
            pool, runtime, disk = self._pool, self._runtime, self._disk
            if pool and runtime and disk and self.is_ready and runtime.is_working() and not self._is_clogged(pool):
                pool.evict(self._settings.session_idle_seconds)
                with self._changed:
                    if self._archive and self._process:
                        self._archive.tend(self._process.scratch, pool.is_idle)
                disk.tend()
            elif not self._closed.is_set():
                _log.error("spark_restarting")
                self._restarts += 1
                self._stop()
                try:
                    self._launch()
                except (SetupError, OSError) as error:
                    _log.error("spark_restart_failed", reason=str(error))
                    self._give_up()
                    self._closed.wait(_RETRY_SECONDS)

    def _is_clogged(self, pool: SessionPool) -> bool:
        if self._stragglers is None:
            return False
        self._stragglers.tend()
        return self._stragglers.call_for_restart(pool.is_idle)

    def _give_up(self) -> None:
        self._stop()
        self._has_failed = True
        self._wake()

    def _stop(self) -> None:
        with self._changed:
            process, runtime, pool = self._process, self._runtime, self._pool
            self._process = self._runtime = self._pool = None
            if self._archive:
                self._archive.close()
            if process:
                process.stop(0 if self._settings.is_local else _CLUSTER_STOP_SECONDS)
        if pool:
            pool.evict(0)
        if runtime:
            runtime.close()

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()


def _probe_comet(address: tuple[int, str]) -> None:
    """Runs native code, which on an old processor or C library fails or even ends the JVM."""
    try:
        with closing(Bridge(*address)) as bridge:
            if not bridge.static("org.apache.comet.NativeBase", "isLoaded")():
                raise _CometUnavailable
    except Py4JError as error:
        raise _CometUnavailable from error
