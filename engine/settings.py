"""The engine's part of the configuration. Imports little, so that the command line starts quickly."""

from typing import Literal

from pydantic import BaseModel, ByteSize, ConfigDict, Field, SecretStr


class SetupError(Exception):
    """Floegate cannot start. The message is one sentence that says what to do."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class SparkSettings(Section):
    master: str = Field("local[*]", description="Where Spark runs: `local[N]`, `spark://...` or `k8s://...`.")
    memory: ByteSize | None = Field(None, description="The JVM's heap, such as `4GiB`. Default: 30% of the machine.")
    native_memory: ByteSize | None = Field(None, description="Comet's memory, outside the heap. Default: as `memory`.")
    comet: bool = Field(True, description="Run queries natively with Comet, where it can be loaded.")
    max_sessions: int = Field(128, ge=1, description="Spark sessions of all users together. Each runs one query.")
    session_idle_seconds: float = Field(600, gt=0, description="How long an unused session is kept.")
    conf: dict[str, str] = Field({}, description="Further Spark settings, which override Floegate's own.")

    @property
    def is_local(self) -> bool:
        return self.master.startswith("local")


class ResultCacheSettings(Section):
    memory: ByteSize = Field(ByteSize(256 * 2**20), description="For the results of all users. 0 turns the cache off.")


class SharedSettings(Section):
    """For a catalog that knows no users: whoever can log in has the same rights in it."""

    token: SecretStr | None = Field(None, description="Sent to the catalog in place of users' tokens.")
    storage: dict[str, SecretStr] = Field({}, description="Iceberg's S3 settings, with keys if the catalog vends none.")
    machine_role: bool = Field(False, description="Use the machine's own AWS credentials if the catalog vends none.")


class CatalogSettings(Section):
    type: Literal["rest"]
    uri: str = Field(pattern=r"^https?://[^/\s]", description="The address of the Iceberg REST catalog.")
    warehouse: str | None = Field(None, description="The warehouse to ask the catalog for.")
    audience: str | None = Field(None, description="Exchange each user's token for one with this audience.")
    shared: SharedSettings | None = None
    timeout_seconds: float = Field(30, gt=0, description="How long to wait for each of the catalog's answers.")
