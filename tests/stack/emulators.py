"""Stand-ins for the clouds, on loopback: moto for Glue, Azurite for ADLS, and an emulator of GCS."""

import base64
import hmac
import re
import secrets
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode

import httpx
from pyarrow.fs import AzureFileSystem
from pyiceberg.io.pyarrow import PyArrowFileIO

from tests.stack import java
from tests.stack.floegate import wait_until
from tests.tools.environments import program, variables

BUCKET = "lake"


class PeerFileIO(PyArrowFileIO):
    """pyiceberg's own takes `container@host` for the name of a container."""

    @staticmethod
    def parse_location(location, properties=None):
        return PyArrowFileIO.parse_location(re.sub("@[^/]*", "", location))


def moto():
    return program("moto_server", "moto[glue,s3]==5.2.5", "flask", "flask-cors")


def gcs_emulator():
    return program("gcp-storage-emulator", "gcp-storage-emulator==2026.7.19")


def azurite():
    def install(folder):
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, "azurite@3.37.0"], check=True)

    return java.cached("azurite-3.37.0", install) / "node_modules/.bin/azurite-blob"


@contextmanager
def running_moto(directory):
    """Yields its address."""
    port = java.free_port()
    command = [*variables(), moto(), "--host", "127.0.0.1", "--port", str(port)]
    with java.running(command, directory / "moto.log") as printed:
        wait_until(lambda: printed("Running on"), 120)
        yield f"http://127.0.0.1:{port}"


@contextmanager
def running_gcs(directory):
    """Yields its address. It has the bucket `lake`, and checks no token."""
    port = java.free_port()
    options = ["--host", "127.0.0.1", "--port", str(port), "--in-memory", "--default-bucket", BUCKET]
    command = [*variables(PYTHONUNBUFFERED=1), gcs_emulator(), "start", *options]
    with java.running(command, directory / "gcs.log") as printed:
        wait_until(lambda: printed("") and java.is_listening(port), 120)
        httpx.get(f"http://127.0.0.1:{port}/storage/v1/b/{BUCKET}", trust_env=False).raise_for_status()
        yield f"http://127.0.0.1:{port}"


@dataclass(frozen=True)
class Azurite:
    account: str
    key: str
    authority: str

    @property
    def endpoint(self):
        return f"http://{self.authority}/{self.account}"

    @property
    def container(self):
        return f"abfss://{BUCKET}@{self.account}.dfs.core.windows.net"

    def sas_token(self):
        """For the whole account, with the fields in the order in which Azure signs them."""
        fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "st": "", "se": "2100-01-01T00:00:00Z", "sip": "", "spr": ""}
        fields["sv"] = "2019-12-12"
        signed = "".join(f"{value}\n" for value in (self.account, *fields.values()))
        fields["sig"] = base64.b64encode(hmac.digest(base64.b64decode(self.key), signed.encode(), "sha256")).decode()
        return urlencode({name: value for name, value in fields.items() if value})

    @property
    def files(self):
        address = {f"{service}_storage_authority": self.authority for service in ("blob", "dfs")}
        schemes = {f"{service}_storage_scheme": "http" for service in ("blob", "dfs")}
        return AzureFileSystem(self.account, account_key=self.key, **address, **schemes)


@contextmanager
def running_azurite(directory):
    port = java.free_port()
    started = Azurite("floegate", base64.b64encode(secrets.token_bytes(32)).decode(), f"127.0.0.1:{port}")
    options = ["--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry"]
    command = [azurite(), "--blobHost", "127.0.0.1", "--blobPort", str(port), *options]
    environment = {"AZURITE_ACCOUNTS": f"{started.account}:{started.key}"}
    with java.running(command, directory / "azurite.log", environment) as printed:
        wait_until(lambda: printed("successfully listens"), 120)
        started.files.create_dir(BUCKET)
        yield started
