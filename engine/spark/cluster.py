"""What Spark needs to be told when its executors are processes of their own."""

import os
from collections.abc import Sequence
from pathlib import Path

from engine.spark.process import JAVA_OPTIONS, JAVA_VARIABLES


def cluster_conf(heap_mebibytes: int, jars: Sequence[Path], grace_seconds: int) -> dict[str, str]:
    return {
        # Joins are planned for this much memory.
        "spark.executor.memory": f"{heap_mebibytes}m",
        # Comet's shuffle manager is loaded before Spark could send an executor any jar.
        "spark.executor.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.executor.extraJavaOptions": " ".join(JAVA_OPTIONS),
        **{f"spark.executorEnv.{name}": value for name, value in JAVA_VARIABLES.items()},
        # Running tasks report their progress with each heartbeat.
        "spark.executor.heartbeatInterval": "2s",
        # An executor that cannot stop a cancelled task exits, and the cluster replaces it.
        "spark.task.reaper.enabled": "true",
        "spark.task.reaper.killTimeout": f"{grace_seconds}s",
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.enabled": "true",
        "spark.dynamicAllocation.minExecutors": "1",
        # Otherwise a task asks a dead executor for its shuffle files for 15 seconds before they are made again.
        "spark.shuffle.io.retryWait": "1s",
    }
