"""`maskwire run`, `replay` and `demo`."""

from typing import Any

from click import IntRange, command, option

from maskwire.cli import flags
from maskwire.cli.flags import given, settings_from, taking
from maskwire.core.errors import SetupError
from maskwire.operations.letters import by_reason, show_letters
from maskwire.service import worker
from maskwire.service.demo import run_demo
from maskwire.service.replay import Choice, run_replay, waiting_letters
from maskwire.service.topics import check_names
from maskwire.support.terminal import plain_console
from maskwire.support.threads import stop_on_signal


@command()
@taking(*flags.WORKER)
@option("--http-port", type=IntRange(1, 65_535), help="Serve /metrics, /readyz and /healthz on this port.")
@option("--until", help="Stop at this point of each partition, and exit: latest, or a time.")
@option("--dry-run", is_flag=True, help="Count the outcomes of the backlog, write nothing, and exit.")
def run(**chosen: Any) -> None:
    """Anonymize a Kafka topic, exactly once, until SIGTERM."""
    stop, settings = stop_on_signal(), settings_from(chosen)
    check_names(settings)
    if settings.dry_run:
        print(f"dry run: {worker.dry_run(settings, stop).summary()}")
    else:
        worker.run_worker(settings, stop)


@command()
@taking(*flags.WORKER)
@option("--list", "listing", is_flag=True, help="Count the waiting letters by reason, and change nothing.")
@option("--reason", multiple=True, help="Replay the letters of this reason, and keep the others. Repeatable.")
@option("--discard", multiple=True, help="Give up the letters of this reason, and keep the others. Repeatable.")
def replay(listing: bool, reason: tuple[str, ...], discard: tuple[str, ...], **chosen: Any) -> None:
    """Send dead letters through again, each once, and exit. One that fails again waits for the next replay."""
    settings = settings_from(chosen)
    if settings.dry_run:
        raise SetupError("replay has no dry run; unset dry_run")
    check_names(settings)
    if set(reason) & set(discard) or (listing and (reason or discard)):
        raise SetupError("give --list alone, and no reason to both --reason and --discard")
    if listing or reason or discard:
        piles = by_reason(waiting_letters(settings))
        if listing:
            show_letters(piles, plain_console())
            return
        if unknown := sorted({*reason, *discard} - piles.keys()):
            raise SetupError(f"no waiting letter has the reason {', '.join(unknown)}; see maskwire replay --list")
    tally, finished = run_replay(settings, Choice(reason, discard), stop_on_signal())
    print(f"{'replayed' if finished else 'stopped early; run it again for the rest. So far'}: {tally.summary()}")


@command()
@taking(flags.model, flags.device)
@option("--serve", is_flag=True, help="Keep running, with traffic and the review page.")
@option("--port", type=IntRange(0, 65_535), default=8080, help="The review page's port.")
def demo(serve: bool, port: int, **chosen: Any) -> None:
    """Run the real worker on an embedded cluster, with sample traffic."""
    run_demo(given(chosen), port if serve else None, stop_on_signal())
