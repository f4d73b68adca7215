"""The topics that a worker needs: their names, their settings, and the making of missing ones."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace

from maskwire.core.errors import SetupError
from maskwire.core.records import Topic, Topics
from maskwire.kafka import state as state_topic
from maskwire.kafka.cluster import Cluster, ConfigRefusedError
from maskwire.review.queue.expiry import expiry_age_ms
from maskwire.settings.model import Settings

log = logging.getLogger(__name__)
# A review record holds the original bytes in base64, and the text again with its spans.
_REVIEW_GROWTH = 4
_LARGEST_CREATED = 64 * 2**20
_MILLISECONDS_AN_HOUR, _MILLISECONDS_A_DAY = 3_600_000, 86_400_000


def check_names(settings: Settings) -> None:
    """Raises SetupError unless a worker has every name that it needs, and no topic has two roles."""
    needed = {
        "bootstrap-servers": settings.bootstrap_servers,
        "group": settings.group,
        "input": settings.input,
        "output": all(map(settings.output_for, settings.input or [""])) or settings.dry_run,
        "review": settings.review or settings.dry_run,
        "dead-letter": settings.dead_letter or settings.dry_run,
    }
    if missing := [f"--{name}" for name, value in needed.items() if not value]:
        raise SetupError(f"missing {', '.join(missing)}; give each as a flag, a MASKWIRE_* variable or in --config")
    if strangers := sorted(set(settings.topics) - set(settings.input)):
        raise SetupError(f"[topics] has a section for {', '.join(strangers)}, which is not an input")
    roles = [
        *set(settings.input),
        *set(map(settings.output_for, settings.input)),
        settings.review,
        settings.dead_letter,
        settings.verdicts,
        settings.wordings,
        settings.state,
    ]
    if twice := sorted({name for name in roles if name and roles.count(name) > 1}):
        raise SetupError(f"{', '.join(twice)} has two roles; input, output, review and dead-letter topics must differ")


def prepare_topics(cluster: Cluster, settings: Settings, state: str | None = None) -> Topics:
    """Describes every topic and the `state` topic, after making those that it may.

    Blocks, and raises SetupError for an unsafe set-up.
    """
    found = cluster.describe([*settings.input, *settings.written, *([state] if state else [])])
    if missing := [name for name in settings.input if name not in found]:
        raise SetupError(f"the input topic {', '.join(missing)} does not exist on {settings.bootstrap_servers}")
    if not settings.dry_run:
        missing = [name for name in settings.written if name not in found]
        if missing and not settings.create_topics:
            raise SetupError(f"these topics do not exist: {', '.join(missing)}. Create them, or pass --create-topics")
        found |= {name: _create_like_input(cluster, settings, name, found) for name in missing}
        found |= _review_companions(cluster, settings, found[settings.review or ""], state)
    topics = Topics(found)
    for problem in unsafe_topics(settings, topics):
        raise SetupError(problem)
    for warning in risky_topics(settings, topics):
        log.warning("%s", warning)
    return topics


def unsafe_topics(settings: Settings, topics: Topics) -> Iterator[str]:
    """Gives each reason why a worker must not run on these topics, with what to do."""
    if topics[settings.dead_letter].compacted:
        harm = "which would lose dead letters that share a key"
        yield f"{settings.dead_letter} is compacted, {harm}. Set cleanup.policy=delete"
    for name in settings.input:
        output = topics[settings.output_for(name)]
        if output.compacted and settings.policy_for(name).keys.action == "drop":
            yield f"{output.name} is compacted, so keys cannot be dropped. Change keys.action"
    verdicts, needed = topics[settings.verdicts], _verdict_retention(settings, topics[settings.review])
    if settings.review in topics.by_name and (verdicts.compacted or verdicts.retention_ms < needed):
        yield (
            f"{verdicts.name} could forget a first verdict, and an event be released twice. Set cleanup.policy=delete "
            f"and a retention.ms of {'-1' if needed == math.inf else f'at least {math.ceil(needed)}'}"
        )
    for state in (topics[settings.state], topics[f"{settings.dead_letter}.state"]):
        if state.retention_ms < math.inf:
            yield f"{state.name} would forget where its groups stand. Set cleanup.policy=compact"


def risky_topics(settings: Settings, topics: Topics) -> Iterator[str]:
    """Gives each warning about topics that a worker can run on, with what to do."""
    review, hours = topics[settings.review], settings.queue.expire_after_hours
    if review.compacted:
        harm = "so held events can be lost or their raw data kept for ever"
        yield f"{review.name} is compacted, {harm}. Set cleanup.policy=delete"
    if (age := expiry_age_ms(hours, review)) < hours * _MILLISECONDS_AN_HOUR:
        yield (
            f"{review.name} keeps records for {review.retention_ms / _MILLISECONDS_AN_HOUR:g} h and "
            f"queue.expire_after_hours is {hours:g}, so held events expire after {age / _MILLISECONDS_AN_HOUR:g} h. "
            "Raise its retention.ms"
        )
    if topics[settings.wordings].retention_ms < math.inf:
        yield f"{settings.wordings} will forget approved wordings. Set cleanup.policy=compact"


def _verdict_retention(settings: Settings, review: Topic) -> float:
    """While an item can still get a second verdict, its first must be there to win."""
    return max(review.retention_ms, settings.queue.expire_after_hours * _MILLISECONDS_AN_HOUR) + _MILLISECONDS_A_DAY


def _review_companions(cluster: Cluster, settings: Settings, review: Topic, state: str | None) -> dict[str, Topic]:
    """These are Maskwire's own, so they are made whenever they are missing."""
    needed = _verdict_retention(settings, review)
    retention = -1 if needed == math.inf else int(2 * needed)
    wanted = {
        settings.verdicts: (review.partitions, {"cleanup.policy": "delete", "retention.ms": str(retention)}),
        settings.wordings: (1, {"cleanup.policy": "compact"}),
    }
    if state:
        wanted[state] = state_topic.PARTITIONS, state_topic.CONFIG
    found = cluster.describe(wanted)
    for name, (partitions, config) in wanted.items():
        if name not in found:
            cluster.create(name, partitions, cluster.replicas(review.name), config)
            found[name] = cluster.topic(name)
        elif found[name].partitions < partitions:
            cluster.grow(name, partitions)
            found[name] = replace(found[name], partitions=partitions)
    return found


def _create_like_input(cluster: Cluster, settings: Settings, name: str, found: dict[str, Topic]) -> Topic:
    sources = [source for source in settings.input if settings.output_for(source) == name] or settings.input
    model = max((found[source] for source in sources), key=lambda topic: topic.partitions)
    limit = wanted = max(found[source].max_bytes for source in sources)
    config = {}
    if name in (settings.review, settings.dead_letter):
        wanted = max(limit, min(_REVIEW_GROWTH * limit, _LARGEST_CREATED))
        config["retention.ms"] = str(settings.raw_retention_days * _MILLISECONDS_A_DAY)
        # Retention deletes whole segments, which by default stay open for a week.
        config["segment.ms"] = str(_MILLISECONDS_A_DAY)
        config["cleanup.policy"] = "delete"
    elif all(found[s].compacted and settings.policy_for(s).keys.action != "drop" for s in sources):
        config["cleanup.policy"] = cluster.config(model.name)["cleanup.policy"]
    size, replicas = wanted, cluster.replicas(model.name)
    while True:
        try:
            cluster.create(name, model.partitions, replicas, config | {"max.message.bytes": str(size)})
            break
        except ConfigRefusedError:
            if size == limit:
                raise
            # No request tells a cluster's cap, so this tries each lower power of two, and last the input's limit.
            size = max(limit, 2 ** ((size - 1).bit_length() - 1))
    if size < wanted:
        log.info("the brokers refused a max.message.bytes of %d for %s, and took %d", wanted, name, size)
    return cluster.topic(name)
