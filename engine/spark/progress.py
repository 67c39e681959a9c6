"""How far a query's jobs have come, from Spark's own status store."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import orjson
from py4j.protocol import Py4JError

from engine.footprint import Step
from engine.request import Progress
from engine.spark.bridge import JavaObject
from engine.spark.runtime import Runtime


class JobGroup:
    """The jobs of one query. Safe to use from any thread."""

    def __init__(self, runtime: Runtime, name: str) -> None:
        self.name = name
        self.own_progress: Progress | None = None  # Of a query that needed no job for its rows.
        self._runtime = runtime
        self._finished_jobs: set[int] = set()
        self._jobs: dict[int, Step] = {}
        self._stages: dict[int, dict[str, Any]] = {}

    def cancel(self) -> None:
        # If the JVM is gone, so are the jobs.
        with suppress(Py4JError), self._runtime.context() as context:
            context.cancelJobGroupAndFutureJobs(self.name)

    def _read(self, value: JavaObject) -> Any:
        """A whole object in one call."""
        return orjson.loads(self._runtime.json_writer.writeValueAsString(value))

    def disk_bytes(self, blocks: Mapping[int, int]) -> int:
        """All that was shuffled or spilled so far, and this query's part of `blocks`: bytes by the id of an RDD."""
        spilled = self.progress().bytes_spilled
        stages = [stage for stage in self._stages.values() if stage["status"] != "SKIPPED"]
        own = {rdd for stage in stages for rdd in stage["rddIds"]}
        return spilled + sum(stage["shuffleWriteBytes"] for stage in stages) + sum(blocks.get(rdd, 0) for rdd in own)

    def progress(self) -> Progress:
        if self.own_progress:
            return self.own_progress
        # Spark forgets old jobs and the JVM may be gone; what was read before then stands.
        with suppress(Py4JError), self._runtime.context() as context:
            store = context.statusStore()
            for job_id in self._read(context.statusTracker().getJobIdsForGroup(self.name)):
                if job_id in self._finished_jobs:
                    continue
                job = self._read(store.job(job_id))
                if submitted := job["submissionTime"]:
                    completed = job["completionTime"] or math.inf
                    self._jobs[job_id] = Step("job", submitted / 1000, completed / 1000, str(job_id))
                for stage_id in job["stageIds"]:
                    self._stages[stage_id] = self._read(store.lastStageAttempt(stage_id))
                if job["status"] != "RUNNING":
                    self._finished_jobs.add(job_id)
        stages = [stage for stage in list(self._stages.values()) if stage["status"] != "SKIPPED"]

        def total(metric: str) -> int:
            return sum(stage[metric] for stage in stages)

        return Progress(
            total_tasks=total("numTasks"),
            running_tasks=total("numActiveTasks"),
            completed_tasks=total("numCompleteTasks"),
            cpu_millis=total("executorCpuTime") // 1_000_000,
            wall_millis=total("executorRunTime"),
            rows_read=total("inputRecords"),
            bytes_read=total("inputBytes"),
            bytes_written=total("outputBytes"),
            bytes_spilled=total("diskBytesSpilled"),
            peak_memory_bytes=max((stage["peakExecutionMemory"] for stage in stages), default=0),
            jobs=tuple(self._jobs.values()),
        )
