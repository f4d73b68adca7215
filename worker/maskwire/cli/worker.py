"""`maskwire run`, `replay` and `demo`."""

from typing import Any

from click import IntRange, command, option

from maskwire.cli import flags
from maskwire.cli.flags import given, settings_from, taking
from maskwire.core.errors import SetupError
from maskwire.service import worker
from maskwire.service.demo import run_demo
from maskwire.service.replay import run_replay
from maskwire.service.topics import check_names
from maskwire.support.threads import stop_on_signal


@command()
@taking(*flags.WORKER)
@option("--http-port", type=IntRange(1, 65_535), help="Serve /metrics, /readyz and /healthz on this port.")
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
def replay(**chosen: Any) -> None:
    """Send dead letters through again, each once, and exit. One that fails again becomes a new dead letter."""
    stop, settings = stop_on_signal(), settings_from(chosen)
    if settings.dry_run:
        raise SetupError("replay has no dry run; unset dry_run")
    check_names(settings)
    tally, finished = run_replay(settings, stop)
    print(f"{'replayed' if finished else 'stopped early; run it again for the rest. So far'}: {tally.summary()}")


@command()
@taking(flags.model, flags.device)
@option("--serve", is_flag=True, help="Keep running, with traffic and the review page.")
@option("--port", type=IntRange(0, 65_535), default=8080, help="The review page's port.")
def demo(serve: bool, port: int, **chosen: Any) -> None:
    """Run the real worker on an embedded cluster, with sample traffic."""
    run_demo(given(chosen), port if serve else None, stop_on_signal())
