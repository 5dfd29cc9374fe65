"""Every setting, read from TRUETASTE_* environment variables. None is needed on loopback."""

import os
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, FiniteFloat, HttpUrl, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from truetaste.errors import TrueTasteError
from truetaste.feedback import DEFAULT_EVENT_WEIGHTS
from truetaste.model.config import Method

Key = Annotated[SecretStr, Field(min_length=1)]
EventType = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
EventWeight = Annotated[float, Field(ge=-1000, le=1000)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TRUETASTE_", env_ignore_empty=True, hide_input_in_errors=True, frozen=True
    )

    data_dir: Path = Path("truetaste-data")
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    api_key: Key | None = None
    admin_key: Key | None = None
    rating_scale: Annotated[tuple[FiniteFloat, FiniteFloat] | None, NoDecode] = None
    event_weights: Annotated[dict[EventType, EventWeight], NoDecode] = DEFAULT_EVENT_WEIGHTS
    method: Method = "amrr"
    holdout_share: float = Field(0.0, ge=0, le=0.5)
    auto_refit: bool = True
    refit_seconds: float = Field(60.0, gt=0)
    idle_seconds: int = Field(7 * 86_400, ge=1, le=10**9)
    max_pending: int = Field(1_000_000, ge=1)
    log_days: float = Field(30.0, gt=0)
    log_lists: int = Field(1_000_000, ge=1)
    webhook_url: SecretStr | None = None
    webhook_secret: Key | None = None

    def __init__(self, **values: Any) -> None:
        """A setting may also be a file of its name in the folder TRUETASTE_SECRETS_DIR."""
        folder = os.environ.get("TRUETASTE_SECRETS_DIR") or None
        if folder and not Path(folder).is_dir():
            # Going on would mean another database, and no keys.
            raise TrueTasteError(f"TRUETASTE_SECRETS_DIR: {folder} is not a folder")
        super().__init__(_secrets_dir=folder, **values)

    @field_validator("rating_scale", mode="before")
    @classmethod
    def _split_scale(cls, value: Any) -> Any:
        return value.split(",") if isinstance(value, str) else value

    @field_validator("event_weights", mode="before")
    @classmethod
    def _add_to_default_weights(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {
                name.strip(): weight.strip()
                for name, _, weight in (part.partition("=") for part in value.split(","))
            }
        return DEFAULT_EVENT_WEIGHTS | value

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: SecretStr | None) -> SecretStr | None:
        schemes = ("sqlite:///", "postgresql://", "postgres://", "postgresql+psycopg://")
        if url and not url.get_secret_value().startswith(schemes):
            raise ValueError("must start with postgresql:// or sqlite:///")
        return url

    @field_validator("redis_url")
    @classmethod
    def _known_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must start with redis://, rediss:// or unix://")
        return url

    @field_validator("webhook_url")
    @classmethod
    def _web_address(cls, url: SecretStr | None) -> SecretStr | None:
        try:
            if url:
                HttpUrl(url.get_secret_value())
        except ValueError:
            raise ValueError("must be an address that starts with https:// or http://") from None
        return url

    @property
    def webhook_key(self) -> bytes:
        """Empty unless the secret is base64, with or without its prefix."""
        with suppress(ValueError):
            secret = self.webhook_secret.get_secret_value() if self.webhook_secret else ""
            return b64decode(secret.removeprefix("whsec_"), validate=True)
        return b""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.rating_scale and self.rating_scale[0] >= self.rating_scale[1]:
            raise ValueError("TRUETASTE_RATING_SCALE must be LOW,HIGH, such as 1,5")
        if self.api_key and self.api_key == self.admin_key:
            raise ValueError("TRUETASTE_API_KEY and TRUETASTE_ADMIN_KEY must differ")
        if self.webhook_url and not self.webhook_key:
            raise ValueError(
                "TRUETASTE_WEBHOOK_URL needs TRUETASTE_WEBHOOK_SECRET: whsec_ and then base64, "
                "as from `openssl rand -base64 32`"
            )
        return self
