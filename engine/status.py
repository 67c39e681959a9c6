"""The engine at one moment, for metrics and administrators."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class SessionStatus(NamedTuple):
    owner: Hashable  # The key of its user's identity.
    is_busy: bool
    seconds: float  # How long it has been busy or idle.


class ExecutorStatus(NamedTuple):
    id: str
    address: str
    cores: int
    running_tasks: int
    completed_tasks: int
    failed_tasks: int


class JavaStatus(NamedTuple):
    heap_used_bytes: int
    heap_max_bytes: int
    collection_seconds: float
    executors: Sequence[ExecutorStatus]


@dataclass(frozen=True, slots=True)
class EngineStatus:
    sessions: Sequence[SessionStatus] = ()
    java: JavaStatus | None = None  # None while Spark does not answer.
    spark_restarts: int = 0
    result_cache_bytes: int = 0
