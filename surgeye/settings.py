"""Settings, from `SURGEYE_*` variables or as keyword arguments."""

import os
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import ByteSize, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from perception.errors import InputError

CommaSeparated = Annotated[list[str], NoDecode]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SURGEYE_", env_ignore_empty=True, frozen=True)

    home: Path = Path("~/.surgeye")
    """All local state: the database and the footage, unless their URLs say otherwise."""
    cache: Path = Field(default_factory=lambda: Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "surgeye")
    """The converted language model, which can be made again."""
    database_url: str | None = Field(None, repr=False)
    storage_url: str | None = None
    pack: Path | None = None
    device: str | None = None
    hwaccel: str | None = None
    """FFmpeg's name for a hardware decoder. Off by default, since such decoders seldom report a damaged frame."""
    perception_url: str | None = None
    perception_api_key: str | None = Field(None, repr=False)
    """By default the first of `api_keys`."""
    llm_url: str | None = None
    llm_model: str | None = None
    llm_api_key: str | None = Field(None, repr=False)
    embedded_model: str | None = None
    """The model that runs in this process when there is no `llm_url`. By default the pinned one."""
    question_timeout: float = Field(120, gt=0)
    """Seconds for a question's model calls and queries together. Analysis and the model's set-up do not count."""
    speech_model: str = "openai/whisper-small"
    """A Whisper model's folder, or REPOSITORY[@REVISION] on Hugging Face."""
    vlm_url: str | None = None
    vlm_model: str | None = None
    vlm_api_key: str | None = Field(None, repr=False)
    vlm_frames: int = Field(8, ge=1, le=256)
    """How many frames of a video the comparison model gets."""
    vlm_max_tokens: int = Field(256, ge=1)
    api_keys: CommaSeparated = Field([], repr=False)
    fps: float = Field(1.0, gt=0, le=30)
    """Samples a second for the analysis of cases."""
    jobs: int = Field(2, ge=0)
    """Cases that this process analyses at once. It sets the role: with 0, a server only serves the API."""
    max_upload: ByteSize = Field(ByteSize(50 * 10**9), gt=0)
    max_queued: int = Field(1000, gt=0)

    def __init__(self, **values: Any) -> None:
        """A value of None is an option that was not given, and leaves the variable in force."""
        try:
            super().__init__(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            problems = (f"SURGEYE_{str(item['loc'][0]).upper()}: {item['msg']}" for item in error.errors())
            raise InputError("; ".join(problems)) from None

    @property
    def analyses(self) -> bool:
        """Whether this process analyses footage itself, for jobs and for questions."""
        return self.jobs > 0

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.home / 'surgeye.db'}"

    @property
    def storage(self) -> str:
        return self.storage_url or str(self.home / "media")

    def with_store(self, folder: Path) -> Self:
        """The same models on a store of their own, which leaves nothing among the user's cases."""
        return self.model_copy(update={"home": folder.absolute(), "database_url": None, "storage_url": None})

    @field_validator("home", "cache", "pack")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("api_keys", mode="before")
    @classmethod
    def _split(cls, keys: str | list[str]) -> list[str]:
        return [key.strip() for key in keys.split(",") if key.strip()] if isinstance(keys, str) else keys

    @field_validator("perception_url", "llm_url", "vlm_url")
    @classmethod
    def _http(cls, url: str | None) -> str | None:
        if url and not (urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname):
            raise ValueError("it should look like http://HOST:PORT")
        return url and url.rstrip("/")
