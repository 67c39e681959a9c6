"""The `[files]` section of the configuration."""

import re
from pathlib import Path

from pydantic import ByteSize, Field, field_validator

from engine.settings import Section

_PREFIX = re.compile(r"/.*|(s3|hf|https?)://[^/?#@\s]+(/[^?#]*)?", re.DOTALL)


class FileSettings(Section):
    read: tuple[str, ...] = Field((), description="The folders and addresses under which files may be read.")
    write: tuple[str, ...] = Field((), description="Those under which COPY may write.")
    staging_dir: Path | None = Field(None, description="Where files are prepared for Spark. A cluster must share it.")
    max_bytes: ByteSize = Field(ByteSize(64 * 2**30), description="The most that one file function reads, unpacked.")
    cache_bytes: ByteSize = Field(ByteSize(4 * 2**30), description="Disk for prepared files that may be read again.")
    hugging_face_uri: str = Field("https://huggingface.co", pattern=r"^https?://[^/\s]", description="For `hf://`.")

    @field_validator("read", "write")
    @classmethod
    def _check_prefixes(cls, prefixes: tuple[str, ...]) -> tuple[str, ...]:
        if not all(_PREFIX.fullmatch(prefix) and "*" not in prefix for prefix in prefixes):
            raise ValueError("each must be an absolute path or start with s3://, https:// or hf://, and hold no *")
        return prefixes


class OwnFileSettings(FileSettings):
    """For an engine embedded in its user's own process, which reaches whatever that user can.

    It is a class and not a key, so that no configuration can open a server this wide.
    """

    @staticmethod
    def of(settings: FileSettings) -> "OwnFileSettings":
        return OwnFileSettings(**settings.model_dump())
