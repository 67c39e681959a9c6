"""What the JVM says of itself and its executors."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import orjson
from py4j.protocol import Py4JError

from engine.spark.runtime import Runtime
from engine.status import ExecutorStatus, JavaStatus

_PATIENCE_SECONDS = 2


class StatusReader:
    """Asks from one thread and one question at a time, so that a JVM that hangs holds up nobody for long."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "status")
        self._answer: Future[JavaStatus] | None = None

    def read(self, runtime: Runtime) -> JavaStatus | None:
        if self._answer is None or self._answer.done():
            self._answer = self._thread.submit(_read, runtime)
        with suppress(Py4JError, OSError):
            return self._answer.result(_PATIENCE_SECONDS)
        return None


def _read(runtime: Runtime) -> JavaStatus:
    with runtime.context() as context:
        executors = orjson.loads(runtime.json_writer.writeValueAsString(context.statusStore().executorList(True)))
    return JavaStatus(
        *runtime.heap_bytes(),
        sum(executor["totalGCTime"] for executor in executors if executor["id"] == "driver") / 1000,
        [
            ExecutorStatus(
                executor["id"],
                executor["hostPort"],
                executor["totalCores"],
                executor["activeTasks"],
                executor["completedTasks"],
                executor["failedTasks"],
            )
            for executor in executors
            # On a cluster, the driver runs no tasks.
            if executor["totalCores"]
        ],
    )
