"""The parts of the configuration for what listens to queries."""

from pathlib import Path

from pydantic import ByteSize, Field, SecretStr

from engine.settings import Section


class AuditSettings(Section):
    enabled: bool = True
    directory: Path | None = Field(None, description="Default: `audit` in the data directory.")
    max_size: ByteSize = Field(ByteSize(2**30), ge=2**14, description="Past it, the oldest lines are deleted.")
    key: SecretStr | None = Field(None, min_length=32, description="Makes the hashes impossible to forge without it.")
