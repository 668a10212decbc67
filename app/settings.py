"""Everything that configures a server. Each setting is also the variable ROWCAST_<NAME>."""

from pathlib import Path
from typing import Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from rowcast.models.errors import RefusedError

MIB = 2**20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ROWCAST_", frozen=True)

    store: Path = Path("artifacts")
    host: str = Field("127.0.0.1", min_length=1)  # An empty host would mean every interface.
    port: int = Field(8000, ge=0, le=65535)
    workers: PositiveInt = 1
    root_path: str = ""
    fast_lane: bool = True

    device: str = "cpu"
    gpu_min_rows: NonNegativeInt | None = None  # By default it is measured for each strategy.

    max_body_bytes: PositiveInt = 32 * MIB
    max_rows: PositiveInt = 250_000
    max_explain_rows: PositiveInt = 1_000
    max_bytes_in_flight: PositiveInt = 128 * MIB
    max_rows_in_flight: PositiveInt = 1_000_000
    max_pinned_versions: PositiveInt = 8

    stall_seconds: PositiveFloat = 10
    keep_alive_seconds: PositiveInt = 75
    drain_seconds: NonNegativeFloat = 3
    shutdown_seconds: PositiveInt = 20

    api_key: SecretStr | None = None
    cors_origins: str = ""  # Separated by commas.

    record: Path | None = None
    record_days: PositiveInt | None = Field(None, le=36_500)

    access_log: bool = False
    log_format: Literal["text", "json"] = "text"

    @field_validator("root_path")
    @classmethod
    def _one_leading_slash(cls, path: str) -> str:
        return f"/{path.strip('/')}".rstrip("/")

    @field_validator("record", "record_days", mode="before")
    @classmethod
    def _empty_is_unset(cls, value: object) -> object:
        # As a path, an empty variable would mean the current folder.
        return None if value == "" else value

    @field_validator("record_days")
    @classmethod
    def _needs_a_record(cls, days: int | None, others: ValidationInfo) -> int | None:
        if days and not others.data.get("record"):
            raise ValueError("it needs a folder to record in, by --record or ROWCAST_RECORD")
        return days

    @field_validator("api_key")
    @classmethod
    def _not_empty(cls, key: SecretStr | None) -> SecretStr | None:
        # An empty key is usually a secret that failed to arrive, so it must not open the server.
        if key is not None and not key.get_secret_value().strip():
            raise ValueError("it is empty; give it a value, or unset it to serve without a key")
        return key


def load_settings(**options: Any) -> Settings:
    """The environment's settings, overridden by the options that were given."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        faults = (f"ROWCAST_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise RefusedError("\n".join(faults)) from None
