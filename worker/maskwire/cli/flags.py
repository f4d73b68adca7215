"""The flags that several commands share. Each is named after the setting that it sets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from click import option

from maskwire.settings.loading import load_settings
from maskwire.settings.model import Settings

Command = TypeVar("Command")
Flag = Callable[[Any], Any]

config = option("--config", type=Path, help="A TOML file of settings.")
model = option("--model", help="default, a model folder, a Flair .pt file, or a name on Hugging Face.")
profile = option("--profile", help="default; fast for the small network alone; accurate for both on every message.")
device = option("--device", help="auto (the default), cpu or cuda.")
threshold = option(
    "--threshold", "unsure__threshold", help="The risk above which a message is unsure. Default: the model's."
)
secret_file = option("--secret-file", help="A file with the secret, in place of MASKWIRE_SECRET.")
servers = option("--bootstrap-servers", help="Kafka's addresses, as host:port,host:port.")
group = option("--group", help="The workers' consumer group. Workers in one group share the work.")
output = option("--output", help="The topic of anonymized events.")
value_format = option("--format", help="json (the default) or text, for values without a schema.")
TAGGING = config, model, profile, device
READING = (
    servers,
    option("--input", multiple=True, help="A topic of raw events. Repeat it for several."),
    value_format,
    option("--registry-url", "registry__url", help="A Schema Registry, for Avro, Protobuf and JSON Schema."),
    *TAGGING,
    threshold,
)
WORKER = (
    *READING,
    group,
    output,
    option("--review", help="The topic for unsure events. It holds raw data."),
    option("--dead-letter", help="The topic for bad input. It holds raw data."),
    option("--processes", type=int, help="How many processes tag. Default: 1 on a CPU, the cores less two on a GPU."),
    secret_file,
    option("--start", help="Where a new group begins: earliest (the default), latest or a time."),
    option("--instance", help="A lasting name of this worker, unique in its group."),
    option("--delivery", help="exactly-once (the default), or at-least-once for a cluster without transactions."),
    option("--create-topics", is_flag=True, help="Make missing topics like the input. Raw data is kept 7 days."),
    option("--skip-lost-offsets", is_flag=True, help="Go on even though unread records were deleted."),
)


def taking(*flags: Flag) -> Callable[[Command], Command]:
    """Gives a command these flags, in this order."""

    def add(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return add


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """Gives the flags that the user set, with a repeated one as a comma-separated list."""
    return {name: ",".join(v) if isinstance(v, tuple) else v for name, v in flags.items() if v not in (None, False, ())}


def settings_from(flags: dict[str, Any]) -> Settings:
    chosen = given(flags)
    return load_settings(chosen.pop("config", None), chosen)
