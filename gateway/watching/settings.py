"""The parts of the configuration for what listens to queries."""

from pathlib import Path

from pydantic import ByteSize, Field, SecretStr

from engine.settings import Section

_URL = r"^https?://[^/\s]"


class AuditSettings(Section):
    enabled: bool = True
    required: bool = Field(True, description="Refuse statements while the log cannot be written.")
    directory: Path | None = Field(None, description="Default: `audit` in the data directory.")
    max_size: ByteSize = Field(ByteSize(2**30), ge=2**14, description="Past it, the oldest lines are deleted.")
    key: SecretStr | None = Field(None, min_length=32, description="Makes the hashes impossible to forge without it.")


class TelemetrySettings(Section):
    metrics: bool = Field(True, description="Serve /metrics.")
    host: str | None = Field(None, description="The address of the two ports below. Default: the server's.")
    health_port: int | None = Field(None, ge=1, le=65535, description="Moves /healthz and /readyz there.")
    metrics_port: int | None = Field(None, ge=1, le=65535, description="Moves /metrics there.")
    slow_query_seconds: float = Field(30, gt=0, description="A query that takes this long is logged as slow.")
    traces_url: str | None = Field(None, pattern=_URL, description="An OTLP/HTTP endpoint, ending in /v1/traces.")
    traces_headers: dict[str, SecretStr] = Field({}, description="Sent with the traces.")
    traces_ratio: float = Field(1, ge=0, le=1, description="The share of queries with no traceparent to trace.")


class UiSettings(Section):
    history: int = Field(2000, ge=0, description="Ended queries that the web page keeps.")
    history_on_disk: bool = Field(True, description="Keep them, with their SQL, across restarts.")


class LineageSettings(Section):
    url: str | None = Field(None, pattern=_URL, description="The collector's endpoint, such as .../api/v1/lineage.")
    api_key: SecretStr | None = Field(None, description="Sent to the collector as a bearer token.")
    file: Path | None = Field(None, description="A file to append events to, one a line.")
    namespace: str = Field("floegate", min_length=1, description="Of jobs and datasets.")
    selects: bool = Field(False, description="Also report queries that write nothing.")
    max_spool_size: ByteSize = Field(ByteSize(2**28), ge=2**16, description="For events that wait to be delivered.")
