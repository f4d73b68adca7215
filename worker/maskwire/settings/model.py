"""All settings. `docs/settings.md` explains each."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from maskwire.core.labels import CLASSES
from maskwire.settings.policy import Names, Policy
from maskwire.settings.toml import Section


def _flatten(table: Any, prefix: str = "") -> Any:
    """TOML reads `security.protocol = "ssl"` as nested tables, and librdkafka wants dotted names and strings."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, str] = {}
    for name, value in table.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat


Properties = Annotated[dict[str, str], BeforeValidator(_flatten)]


class TaggerSettings(Section):
    label_map: dict[str, str] = Field(default_factory=dict)
    languages: Names = ()
    threads: PositiveInt | None = None
    escalate_threshold: float | None = Field(default=None, ge=0)
    cached_texts: int = Field(default=1000, ge=0)
    timeout_seconds: PositiveFloat = 120

    @field_validator("label_map")
    @classmethod
    def _maps_to_ours(cls, label_map: dict[str, str]) -> dict[str, str]:
        if unknown := sorted(set(label_map.values()) - set(CLASSES)):
            raise ValueError(f"{', '.join(unknown)} is not one of {', '.join(CLASSES)}")
        return label_map


class Batching(Section):
    max_records: PositiveInt = 256
    max_tokens: PositiveInt = 32_768
    max_wait_ms: int = Field(default=20, ge=0, le=60_000)


class Limits(Section):
    max_bytes: PositiveInt = 1_048_576
    max_texts: PositiveInt = 30_000
    max_depth: int = Field(default=32, ge=1, le=100)
    max_held_per_minute: int | None = Field(default=None, ge=0)
    dead_letter_brake: bool = True


class Queue(Section):
    expire_after_hours: PositiveFloat = 24
    on_expiry: Literal["mask", "drop"] = "mask"
    audit_share: float = Field(default=0, ge=0, le=1)


class TopicPolicy(Policy):
    output: str | None = None


class Settings(Policy):
    bootstrap_servers: str | None = None
    msk_region: str | None = None
    group: str | None = None
    input: Names = ()
    output: str | None = None
    review: str | None = None
    dead_letter: str | None = None
    instance: str | None = None
    start: Literal["earliest", "latest"] | datetime = "earliest"
    until: Literal["latest"] | datetime | None = None
    skip_lost_offsets: bool = False
    create_topics: bool = False
    raw_retention_days: PositiveInt = 7
    dry_run: bool = False
    model: str = "default"
    profile: Literal["default", "fast", "accurate"] = "default"
    processes: PositiveInt | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    secret: SecretStr | None = None
    secret_file: Path | None = None
    encryption_key: SecretStr | None = None
    key_id: int | None = Field(default=None, ge=10, le=89)
    delivery: Literal["exactly-once", "at-least-once"] = "exactly-once"
    http_port: int | None = Field(default=None, ge=1, le=65_535)
    http_host: str = "0.0.0.0"
    log_format: Literal["auto", "json", "text"] = "auto"
    review_token: SecretStr | None = None
    review_tokens_file: Path | None = None
    review_user_header: str | None = None
    review_trusted_proxies: Names = ()
    queue: Queue = Queue()
    tagger: TaggerSettings = TaggerSettings()
    batch: Batching = Batching()
    limits: Limits = Limits()
    kafka: Properties = Field(default_factory=dict, repr=False)
    registry: Properties = Field(default_factory=dict, repr=False)
    topics: dict[str, TopicPolicy] = Field(default_factory=dict)

    @property
    def verdicts(self) -> str:
        return f"{self.review}.verdicts"

    @property
    def wordings(self) -> str:
        return f"{self.review}.wordings"

    @property
    def state(self) -> str:
        return f"{self.review}.state"

    @property
    def release_group(self) -> str:
        return f"{self.review}.releases"

    @property
    def expiry_group(self) -> str:
        return f"{self.review}.expiry"

    @property
    def written(self) -> list[str]:
        """The output, review and dead-letter topics."""
        names = (*map(self.output_for, self.input), self.review, self.dead_letter)
        return [name for name in dict.fromkeys(names) if name]

    def policy_for(self, topic: str) -> Policy:
        return self.topics.get(topic, self)

    def output_for(self, topic: str) -> str | None:
        return (self.topics[topic].output if topic in self.topics else None) or self.output

    @model_validator(mode="before")
    @classmethod
    def _inherit(cls, values: Any) -> Any:
        """A topic's section overrides single keys of the general policy."""
        if not isinstance(values, dict) or not isinstance(values.get("topics"), dict):
            return values
        topics = {}
        for topic, own in values["topics"].items():
            merged = {name: values[name] for name in Policy.model_fields if name in values}
            for name, value in own.items() if isinstance(own, dict) else ():
                both_tables = isinstance(value, dict) and isinstance(merged.get(name), dict)
                merged[name] = merged[name] | value if both_tables else value
            topics[topic] = merged if isinstance(own, dict) else own
        return values | {"topics": topics}

    @field_validator("start", "until", mode="wrap")
    @classmethod
    def _point(cls, value: Any, validate: Any, info: ValidationInfo) -> Any:
        try:
            point = validate(value)
        except ValueError:
            words = "earliest, latest" if info.field_name == "start" else "latest"
            raise ValueError(f"use {words}, a time such as 2026-03-01T09:00:00Z, or epoch milliseconds") from None
        return point.replace(tzinfo=UTC) if isinstance(point, datetime) and not point.tzinfo else point

    @model_validator(mode="after")
    def _msk_login(self) -> Self:
        if self.msk_region:
            self.kafka.setdefault("security.protocol", "sasl_ssl")
            self.kafka.setdefault("sasl.mechanism", "OAUTHBEARER")
            needed = {"security.protocol": "sasl_", "sasl.mechanism": "oauthbearer", "sasl.mechanisms": "oauthbearer"}
            for name, start in needed.items():
                if not self.kafka.get(name, start).lower().startswith(start):
                    raise ValueError(f"msk_region chooses the login, so leave out kafka.{name}")
        return self

    @model_validator(mode="after")
    def _registry_is_known(self) -> Self:
        if self.registry and "url" not in self.registry:
            raise ValueError("[registry] needs a url")
        return self
