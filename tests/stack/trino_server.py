"""A real Trino on loopback, as the oracle of tests and the peer of benchmarks."""

import shutil
import tarfile
from contextlib import contextmanager
from pathlib import Path

from tests.stack import java
from tests.stack.floegate import Client, wait_until

VERSION = 476
PLUGINS = ("iceberg", "memory", "opa", "tpcds", "tpch")

_JVM_OPTIONS = [
    "--add-modules=jdk.incubator.vector",
    "--enable-native-access=ALL-UNNAMED",
    "-XX:+EnableDynamicAgentLoading",
    "-Djdk.attach.allowAttachSelf=true",
    "-Duser.timezone=UTC",
    "-Dnode.environment=test",
    "-Dnode.bind-ip=127.0.0.1",
    "-Dnode.internal-address=127.0.0.1",
    # The tuning that Trino's deployment guide asks for.
    "-XX:G1HeapRegionSize=32M",
    "-XX:+ExplicitGCInvokesConcurrent",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:ReservedCodeCacheSize=512M",
    "-XX:PerMethodRecompilationCutoff=10000",
    "-XX:PerBytecodeRecompilationCutoff=10000",
    "-Djdk.nio.maxCachedBufferSize=2000000",
]


def _unpack(folder):
    java.copy_artifact(f"io.trino:trino-server:{VERSION}:tar.gz", folder)
    (download,) = folder.glob("*.tar.gz")
    # Plugins share jars by hard links, so all are unpacked before those not needed are removed.
    with tarfile.open(download) as archive:
        archive.extractall(folder, filter="data")
    download.unlink()
    for plugin in folder.glob("*/plugin/*"):
        if plugin.name not in PLUGINS:
            shutil.rmtree(plugin)


def trino_home():
    return java.cached("-".join(["trino", str(VERSION), *PLUGINS]), _unpack) / f"trino-server-{VERSION}"


def local_iceberg(warehouse):
    """The properties of an Iceberg catalog that keeps everything in the folder `warehouse`."""
    return {
        "connector.name": "iceberg",
        "iceberg.catalog.type": "testing_file_metastore",
        "hive.metastore.catalog.dir": Path(warehouse).as_uri(),
        "fs.hadoop.enabled": "true",
        "iceberg.register-table-procedure.enabled": "true",
    }


@contextmanager
def running_trino(directory, catalogs=None, *, heap="1500m", access_control=None, wait_for_worker=True):
    """Yields a client. `catalogs` (name to properties) add to or replace `tpch`, `memory` and a local `iceberg`."""
    directory = Path(directory)
    (directory / "catalog").mkdir(parents=True, exist_ok=True)
    defaults = {
        "tpch": {"connector.name": "tpch"},
        "memory": {"connector.name": "memory"},
        "iceberg": local_iceberg(directory / "warehouse"),
    }
    for name, properties in (defaults | (catalogs or {})).items():
        _write_properties(directory / "catalog" / f"{name}.properties", properties)
    home, port = trino_home(), java.free_port()
    url = f"http://127.0.0.1:{port}"
    configuration = {
        "http-server.http.port": port,
        "discovery.uri": url,
        "catalog.config-dir": directory / "catalog",
        "plugin.dir": home / "plugin",
    }
    if access_control:
        configuration["access-control.config-files"] = directory / "access-control.properties"
        _write_properties(directory / "access-control.properties", access_control)
    _write_properties(directory / "config.properties", configuration)
    command = [
        *(java.jdk(24, 25), f"-Xmx{heap}", *_JVM_OPTIONS),
        *(f"-Dconfig={directory / 'config.properties'}", f"-Dnode.data-dir={directory / 'data'}"),
        *("-cp", home / "lib" / "*", "io.trino.server.TrinoServer"),
    ]
    with java.running(command, directory / "trino.log") as printed:
        wait_until(lambda: printed("SERVER STARTED"), 300)
        client = Client(url)
        with client.http:
            # The server takes queries a little before it counts itself as a worker.
            if wait_for_worker:
                wait_until(lambda: not client.run("SELECT count(*) FROM tpch.tiny.nation WHERE rand() < 2").error)
            yield client


def _write_properties(path, properties):
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
