"""The flags of `maskwire run`, for every command that works on the same topics."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from maskwire.cli import options
from maskwire.settings.loading import load_settings
from maskwire.settings.model import Settings


def _settings(
    bootstrap_servers: options.BootstrapServers = None,
    group: Annotated[str | None, Option(help="The consumer group. Workers in one group share the work.")] = None,
    input_topics: options.Input = None,
    output: Annotated[str | None, Option(help="The topic for anonymized events.")] = None,
    review: Annotated[str | None, Option(help="The topic for unsure events. It holds raw data.")] = None,
    dead_letter: Annotated[str | None, Option(help="The topic for bad input. It holds raw data.")] = None,
    config: options.Config = None,
    model: options.Model = None,
    profile: options.Profile = None,
    device: options.Device = None,
    processes: Annotated[
        int | None, Option(help="How many processes tag. Default: 1 on a CPU, up to 6 on a GPU.")
    ] = None,
    threshold: options.Threshold = None,
    secret_file: options.SecretFile = None,
    value_format: options.Format = None,
    registry_url: options.RegistryUrl = None,
    start: Annotated[
        str | None, Option(help="Where a new group begins: earliest (the default), latest or a time.")
    ] = None,
    instance: Annotated[str | None, Option(help="A lasting name of this worker, unique in its group.")] = None,
    delivery: Annotated[
        str | None, Option(help="exactly-once (the default), or at-least-once for a cluster without transactions.")
    ] = None,
    create_topics: Annotated[
        bool, Option("--create-topics", help="Make missing topics like the input. Those with raw data keep it 7 days.")
    ] = False,
    skip_lost_offsets: Annotated[
        bool, Option("--skip-lost-offsets", help="Go on even though retention deleted unread records.")
    ] = False,
) -> Settings:
    flags = {
        "bootstrap_servers": bootstrap_servers,
        "group": group,
        "input": options.joined(input_topics),
        "output": output,
        "review": review,
        "dead_letter": dead_letter,
        "model": model,
        "profile": profile,
        "device": device,
        "processes": processes,
        "unsure__threshold": threshold,
        "secret_file": secret_file,
        "format": value_format,
        "registry__url": registry_url,
        "start": start,
        "instance": instance,
        "delivery": delivery,
        "create_topics": create_topics or None,
        "skip_lost_offsets": skip_lost_offsets or None,
    }
    return load_settings(config, flags)


def with_worker_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Turns `command(settings, ...)` into a command with these flags. A flag named like a setting sets it."""
    shared = inspect.signature(_settings).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    def with_flags(**given: Any) -> None:
        settings = _settings(**{name: given.pop(name) for name in shared})
        overrides = {name: value for name, value in given.items() if name in Settings.model_fields and value}
        command(settings.model_copy(update=overrides), **given)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*shared.values(), *own)]
    with_flags.__name__, with_flags.__doc__ = command.__name__, command.__doc__
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return with_flags
