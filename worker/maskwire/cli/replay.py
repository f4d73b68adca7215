"""`maskwire replay`."""

from maskwire.cli import options
from maskwire.cli.worker_flags import with_worker_flags
from maskwire.errors import SetupError
from maskwire.service import Service
from maskwire.settings.model import Settings
from maskwire.stream.pool import open_pipelines
from maskwire.stream.threads import stop_on_signal
from maskwire.stream.topics import Cluster, check_names


@with_worker_flags
def replay(settings: Settings) -> None:
    """Send dead letters through again, each once, and exit. One that fails again becomes a new dead letter."""
    stop = stop_on_signal()
    if settings.dry_run:
        raise SetupError("replay has no dry run; unset dry_run")
    check_names(settings)
    secret = options.lasting_secret(settings)
    topics = Cluster(settings).prepare()
    with open_pipelines(settings, 1, secret, topics) as pipelines:
        tally, finished = Service(settings, pipelines, topics, stop).replay()
    print(f"{'replayed' if finished else 'stopped early; run it again for the rest. So far'}: {tally.summary()}")
