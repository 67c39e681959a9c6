"""The jars that Spark needs beyond its own: pinned, checked, and fetched once for each user of the machine."""

import hashlib
import platform
import shutil
import subprocess
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from engine.settings import SetupError

SPARK_JARS = Path(str(distribution("pyspark").locate_file("pyspark/jars")))
_COMET_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "aarch64"}


@dataclass(frozen=True, slots=True)
class Jar:
    group: str
    artifact: str
    version: str
    size: int
    sha256: str

    @property
    def file_name(self) -> str:
        return f"{self.artifact}-{self.version}.jar"

    def is_whole(self, path: Path) -> bool:
        return path.is_file() and path.stat().st_size == self.size

    def matches(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


ICEBERG = Jar(
    "org.apache.iceberg",
    "iceberg-spark-runtime-4.1_2.13",
    "1.12.0",
    48_309_426,
    "3123c3798af642dd537230923548e013ef41cc28b6626e5225808cf5670a0f82",
)
AWS = Jar(
    "org.apache.iceberg",
    "iceberg-aws-bundle",
    "1.12.0",
    69_034_612,
    "dd7e49ffa4ac9b215bed846581991259e3aec9bb2fa08d6cec029c46cd66d957",
)
# These two hold only the clouds' own clients, so they need not be of Iceberg's version.
AZURE = Jar(
    "org.apache.iceberg",
    "iceberg-azure-bundle",
    "1.10.0",
    18_687_191,
    "f143be94b94bb380e76d1c45ee9a63e143f4a7f813c6aa1ed72f5bfd44f52d05",
)
GCP = Jar(
    "org.apache.iceberg",
    "iceberg-gcp-bundle",
    "1.11.0",
    64_210_864,
    "d9248fc76d94d232e153bf760631229cd3b7c6bc3b20f47d4b2caffe011a8a2f",
)
# By the scheme of a location.
FOR_STORAGE = {"s3": AWS, "abfss": AZURE, "gs": GCP}
COMET = Jar(
    "org.apache.datafusion",
    "comet-spark-spark4.1_2.13",
    "1.2.0",
    98_985_596,
    "5055c43dca9e8cce83c33b1ff25646d1436c94698ca48beb3475bf60843b8d37",
)


def cache_directory() -> Path:
    return user_cache_path("floegate", ensure_exists=True)


def comet_has_library() -> bool:
    return platform.system() == "Linux" and platform.machine() in _COMET_ARCHITECTURES


def fetch(jar: Jar, java: Path, cache: Path) -> Path:
    """The jar's path in `cache`. Only a file with the right checksum is ever moved there."""
    target = cache / jar.file_name
    # Before the lock, since a cache that is complete may be read-only.
    if jar.is_whole(target):
        return target
    with FileLock(cache / "lock"):
        if jar.is_whole(target):
            return target
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            fetched = Path(scratch, jar.file_name)
            local = Path.home().joinpath(".m2", "repository", *jar.group.split("."), jar.artifact, jar.version)
            if jar.matches(local / jar.file_name):
                shutil.copyfile(local / jar.file_name, fetched)
            else:
                _download(jar, java, fetched)
            fetched.replace(target)
    return target


def fetch_all(java: Path) -> Path:
    """Fills the cache, so that no start or query needs the network, and gives its folder."""
    cache = cache_directory()
    for jar in (ICEBERG, *FOR_STORAGE.values()):
        fetch(jar, java, cache)
    comet = fetch(COMET, java, cache)
    if comet_has_library():
        unpack_comet_library(comet)
    return cache


def unpack_comet_library(comet: Path) -> Path:
    """The folder that holds Comet's native library. Left to itself, Comet unpacks those 140 MB at every start."""
    folder = comet.with_name(f"{comet.stem}-{platform.machine()}")
    if (folder / "libcomet.so").exists():
        return folder
    with FileLock(comet.parent / "lock"):
        if not (folder / "libcomet.so").exists():
            folder.mkdir(exist_ok=True)
            member = f"org/apache/comet/linux/{_COMET_ARCHITECTURES[platform.machine()]}/libcomet.so"
            with zipfile.ZipFile(comet) as archive, tempfile.TemporaryDirectory(dir=folder) as scratch:
                Path(archive.extract(member, scratch)).replace(folder / "libcomet.so")
    return folder


def _download(jar: Jar, java: Path, target: Path) -> None:
    scratch = target.parent
    command = [
        *(java, f"-Divy.default.ivy.user.dir={scratch}", "-Djava.net.useSystemProxies=true"),
        *("-Dsun.net.client.defaultConnectTimeout=15000", "-Dsun.net.client.defaultReadTimeout=60000"),
        *("-cp", next(SPARK_JARS.glob("ivy-*.jar")), "org.apache.ivy.Main"),
        *("-dependency", jar.group, jar.artifact, jar.version, "-confs", "master", "-notransitive"),
        *("-retrieve", scratch / "[artifact]-[revision].[ext]"),
    ]
    columns = TextColumn("Fetching {task.description}"), BarColumn(), DownloadColumn()
    with (
        Progress(*columns, console=Console(stderr=True)) as progress,
        subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as ivy,
    ):
        task = progress.add_task(jar.file_name, total=jar.size)
        while ivy.poll() is None:
            with suppress(subprocess.TimeoutExpired, FileNotFoundError):
                arrived = max((path.stat().st_size for path in scratch.rglob("*.jar*")), default=0)
                progress.update(task, completed=arrived)
                ivy.wait(0.2)
        if target.is_file():
            progress.update(task, completed=jar.size)
    coordinates = f"{jar.group}:{jar.artifact}:{jar.version}"
    if not target.is_file():
        raise SetupError(
            f"Could not download {coordinates} from Maven Central: check the network and start again, "
            f"or run `mvn dependency:get -Dartifact={coordinates}` first."
        )
    if not jar.matches(target):
        raise SetupError(f"The download of {coordinates} has the wrong checksum: check your proxy and start again.")
