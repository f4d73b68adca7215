"""Options and set-up that several commands share."""

import logging
import secrets
from pathlib import Path
from typing import Annotated

from typer import Option

from maskwire.detect.taggers.loading import load_tagger
from maskwire.errors import SetupError
from maskwire.labels import CLASSES
from maskwire.policy.masker import Masker
from maskwire.settings.loading import HOW_TO_MAKE_A_SECRET, read_secret
from maskwire.settings.model import Settings

log = logging.getLogger(__name__)

Config = Annotated[Path | None, Option(help="A TOML file of settings.")]
Model = Annotated[str | None, Option(help="default, a model folder, a Flair .pt file, or a name on Hugging Face.")]
Profile = Annotated[str | None, Option(help="default, or fast to use the small network alone.")]
Device = Annotated[str | None, Option(help="auto (the default), cpu or cuda.")]
Threshold = Annotated[float | None, Option(help="The risk above which a message is unsure. Default: the model's.")]
SecretFile = Annotated[Path | None, Option(help="A file with the secret, in place of MASKWIRE_SECRET.")]
BootstrapServers = Annotated[str | None, Option(help="Kafka's addresses, as host:port,host:port.")]
Input = Annotated[list[str] | None, Option("--input", help="A topic of raw events. Repeat it for several.")]
Format = Annotated[str | None, Option("--format", help="json (the default) or text, for values without a schema.")]
RegistryUrl = Annotated[str | None, Option(help="A Schema Registry, for Avro, Protobuf and JSON Schema.")]
LabelMap = Annotated[list[str] | None, Option("--map", help="THEIRS=OURS, for a label in the data. Repeatable.")]
Labelled = "Labelled messages: our JSON Lines, a Doccano export or CoNLL columns."


def joined(topics: list[str] | None) -> str | None:
    return ",".join(topics) if topics else None


def label_map(pairs: list[str] | None) -> dict[str, str]:
    mapping = {theirs: ours for theirs, _, ours in (pair.partition("=") for pair in pairs or ())}
    if not set(mapping.values()) <= set(CLASSES):
        raise SetupError(f"--map takes THEIRS=OURS, where OURS is one of {', '.join(CLASSES)}")
    return mapping


def lasting_secret(settings: Settings) -> bytes:
    if (secret := read_secret(settings)) is None:
        raise SetupError(
            "keys and ids are pseudonymized, which needs a secret. Make one, keep it, and give the same to every "
            f"worker: {HOW_TO_MAKE_A_SECRET} (or --secret-file)"
        )
    return secret


def any_secret(settings: Settings, warn: bool = False) -> bytes:
    """The secret, or one for this run alone."""
    secret = read_secret(settings)
    if secret is None and warn:
        log.warning(
            "without a secret, pseudonyms match within this run only; for lasting ones: %s", HOW_TO_MAKE_A_SECRET
        )
    return secret or secrets.token_bytes(32)


def make_masker(settings: Settings, topic: str | None = None, warn_of_no_secret: bool = False) -> Masker:
    if topic and topic not in settings.topics and topic not in settings.input:
        raise SetupError(f"the settings name no input topic {topic}")
    secret = any_secret(settings, warn_of_no_secret)
    tagger = load_tagger(settings)
    return Masker(settings, settings.policy_for(topic or ""), tagger, secret)
