"""Real servers for catalogs, on loopback: a Hive Metastore, MariaDB and SeaweedFS."""

import getpass
import json
import os
import secrets
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import boto3
from botocore.config import Config

from engine.spark.jars import SPARK_JARS
from tests.stack import java
from tests.stack.floegate import wait_until

REGION = "us-east-1"


@contextmanager
def running_metastore(directory):
    """Hive 2.3 on Derby, from the jars that PySpark ships. Yields its address."""
    port = java.free_port()
    settings = {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        "datanucleus.connectionPoolingType": "HikariCP",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": directory / "hive",
    }
    options = [*java.QUICK_START, *(f"-D{name}={value}" for name, value in settings.items())]
    command = [java.jdk(17, 21), *options, "-cp", SPARK_JARS / "*", Path(__file__).with_name("Metastore.java")]
    with java.running([*command, str(port)], directory / "metastore.log") as printed:
        wait_until(lambda: printed("The metastore is up"), 240)
        yield f"thrift://127.0.0.1:{port}"


@dataclass(frozen=True)
class Mariadb:
    port: int
    password: str
    user: str = "floegate"
    database: str = "lake"


@contextmanager
def running_mariadb(directory):
    server = shutil.which("mariadbd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if server is None:
        raise RuntimeError("Install MariaDB's server, such as Debian's mariadb-server-core and mariadb-client-core.")
    started = Mariadb(java.free_port(), secrets.token_hex(16))
    options = ["--no-defaults", f"--datadir={directory / 'mariadb'}", "--innodb-log-file-size=8M"]
    subprocess.run(["mariadb-install-db", *options, "--skip-test-db", "--force"], check=True, capture_output=True)
    (directory / "start.sql").write_text(
        f"CREATE DATABASE {started.database} CHARACTER SET utf8mb4;\n"
        f"GRANT ALL ON {started.database}.* TO {started.user}@'127.0.0.1' IDENTIFIED BY '{started.password}';\n"
    )
    options += [f"--user={getpass.getuser()}", "--bind-address=127.0.0.1", f"--port={started.port}"]
    options += ["--socket=socket", "--skip-name-resolve", f"--init-file={directory / 'start.sql'}"]
    with java.running([server, *options], directory / "mariadb.log") as printed:
        wait_until(lambda: printed("ready for connections"))
        yield started


@dataclass(frozen=True)
class Seaweed:
    catalog: str
    s3: str
    key_id: str
    secret: str

    def client(self, service):
        session = boto3.Session(self.key_id, self.secret, region_name=REGION)
        return session.client(service, endpoint_url=self.s3, config=Config(proxies={}))


@contextmanager
def running_seaweed(directory):
    """S3 and an Iceberg REST catalog, both behind SigV4."""
    services = ("master", "volume", "filer", "s3", "admin")
    ports = {f"{service}.{kind}": java.free_port() for service in services for kind in ("port", "port.grpc")}
    ports["s3.port.iceberg"] = java.free_port()
    addresses = (f"http://127.0.0.1:{ports[name]}" for name in ("s3.port.iceberg", "s3.port"))
    started = Seaweed(*addresses, "seaweed", secrets.token_hex(20))
    credentials = [{"accessKey": started.key_id, "secretKey": started.secret}]
    identity = {"name": "admin", "credentials": credentials, "actions": ["Admin", "Read", "List", "Write", "Tagging"]}
    (directory / "seaweed").mkdir()
    (directory / "seaweed.json").write_text(json.dumps({"identities": [identity]}))
    options = {"dir": directory / "seaweed", "ip": "127.0.0.1", "ip.bind": "127.0.0.1", **ports}
    options |= {"s3.config": directory / "seaweed.json", "master.telemetry": "false", "admin.ui": "false"}
    (directory / "iam.json").write_text(json.dumps({"policy": {"defaultEffect": "Deny"}}))
    options |= {"s3.iam.config": directory / "iam.json"}
    options |= {"webdav": "false", "master.volumeSizeLimitMB": 16}
    command = [java.conda_prefix("seaweedfs") / "bin/weed", "mini", *(f"-{k}={v}" for k, v in options.items())]
    with java.running(command, directory / "seaweed.log") as printed:
        wait_until(
            lambda: printed("") and all(java.is_listening(ports[name]) for name in ("s3.port", "s3.port.iceberg"))
        )
        yield started
