"""A standalone Spark master and its workers on loopback, from the pyspark package."""

import secrets
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from engine.spark.jars import SPARK_JARS
from tests.stack import java
from tests.stack.floegate import START_SECONDS, wait_until


@dataclass
class Cluster:
    url: str
    secret: str
    directory: Path

    def executors(self):
        """The processes, each a child of its worker."""
        found = []
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if "--executor-id" in process.cmdline() and Path(process.cwd()).is_relative_to(self.directory):
                    found.append(process)
        return found


@contextmanager
def running_cluster(directory, workers=2):
    directory, port = Path(directory), java.free_port()
    cluster = Cluster(f"spark://127.0.0.1:{port}", secrets.token_hex(), directory)
    launcher = java.jdk(17, 21)

    def daemon(name, main, *arguments):
        (folder := directory / name).mkdir(parents=True)
        command = [
            *(launcher, *java.QUICK_START, "-cp", SPARK_JARS / "*", "-Dspark.master.rest.enabled=false"),
            *("-Dspark.authenticate=true", f"-Dspark.authenticate.secret={cluster.secret}"),
            *(f"org.apache.spark.deploy.{main}", "--host", "127.0.0.1", "--webui-port", "0", *arguments),
        ]
        environment = {
            "JAVA_HOME": str(launcher.resolve().parents[1]),
            "SPARK_HOME": str(SPARK_JARS.parent),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(folder),
        }
        return java.running(command, folder / "log", environment)

    with ExitStack() as daemons:
        master = daemons.enter_context(daemon("master", "master.Master", "--port", str(port)))
        for number in range(workers):
            room = "--cores", "1", "--memory", "2g", "--work-dir", directory / f"worker{number}" / "work"
            daemons.enter_context(daemon(f"worker{number}", "worker.Worker", *room, cluster.url))
        wait_until(lambda: master("(?s)" + ".*".join(["Registering worker"] * workers)), START_SECONDS)
        yield cluster
