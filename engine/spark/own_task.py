"""Runs a plan of one task on the session's own thread. Scheduling it as a job would take longer than its work."""

from collections.abc import Iterator
from contextlib import contextmanager

from engine.request import Progress
from engine.spark.bridge import Bridge, JavaObject


class OwnTask:
    """For a local Spark only. Nothing can stop such a task between two batches, so its work must be bounded."""

    def __init__(self, bridge: Bridge, context: JavaObject, properties: JavaObject) -> None:
        self._bridge = bridge
        self._properties = properties
        self._stages, self._tasks = context.dagScheduler(), context.taskScheduler()
        environment = context.env()
        self._memory, self._blocks = environment.memoryManager(), environment.blockManager()
        self._metrics_system = environment.metricsSystem()
        self._no_resources = bridge.scala_object("scala.collection.immutable.Map").empty()
        self.progress = Progress()

    def can_run(self, rdd: JavaObject) -> bool:
        return bool(
            rdd.getNumPartitions() == 1 and self._stages.getShuffleDependenciesAndResourceProfiles(rdd)._1().isEmpty()
        )

    @contextmanager
    def rows(self, rdd: JavaObject) -> Iterator[JavaObject]:
        """Does what an executor does around a task."""
        bridge, number = self._bridge, self._tasks.newTaskId()
        memory = bridge.new("org.apache.spark.memory.TaskMemoryManager", self._memory, number)
        metrics = bridge.scala_object("org.apache.spark.executor.TaskMetrics").empty()
        stage, stage_attempt, partition, attempt, partitions, cores = 0, 0, 0, 0, 1, 1
        task = bridge.new(
            "org.apache.spark.TaskContextImpl",
            *(stage, stage_attempt, partition, number, attempt, partitions, memory, self._properties),
            *(self._metrics_system, metrics, cores, self._no_resources),
        )
        current = bridge.scala_object("org.apache.spark.TaskContext")
        split = rdd.partitions()[partition]
        self._blocks.registerTask(number)
        current.setTaskContext(task)
        try:
            yield rdd.iterator(split, task)
        finally:
            try:
                task.markTaskCompleted(bridge.scala_object("scala.None"))
            finally:
                current.unset()
                self._blocks.releaseAllLocksForTask(number)
                memory.cleanUpAllAllocatedMemory()
        read = metrics.inputMetrics()
        self.progress = Progress(
            total_tasks=1, completed_tasks=1, rows_read=read.recordsRead(), bytes_read=read.bytesRead()
        )
