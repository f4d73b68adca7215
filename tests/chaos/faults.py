"""The kinds of fault. Each returns only once it has seen its blow land, and has put back what it took away."""

import random
import signal
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

from chaos.cluster import NODES, SESSION_MS
from chaos.fleet import DEAD, GROUPS, OUTPUT, REVIEW
from chaos.rig import OFFSETS, TRANSACTIONS, WORKERS
from chaos.traffic import INPUT

# Every worker's producer must have found them by then, since keys may move only meanwhile.
_SECONDS_TO_FIND_PARTITIONS = 12
_MOMENTS = ("before-offsets", "after-offsets")
_EVERY_TOPIC = (INPUT, OUTPUT, REVIEW, DEAD, TRANSACTIONS, OFFSETS)


def kill(rig):
    rig.any_worker().process.kill()
    rig.strike()


def kill_in_transaction(work, rig):
    worker = rig.order(f"SIGKILL-{work}-{rig.dice.choice(_MOMENTS)}")
    rig.wait(lambda: worker.has_exited, "the worker to die")


def freeze(rig):
    worker = rig.any_worker()
    worker.process.send_signal(signal.SIGSTOP)
    rig.strike()
    _thaw_once_replaced(rig, worker)


def freeze_in_transaction(rig):
    _thaw_once_replaced(rig, rig.order(f"SIGSTOP-batch-{rig.dice.choice(_MOMENTS)}"))


def _thaw_once_replaced(rig, worker):
    rig.pause(SESSION_MS / 1000)
    # Only when the group has put it out can the others finish its partitions.
    rig.catch_up()
    before = worker.assignments()
    worker.process.send_signal(signal.SIGCONT)
    rig.wait(lambda: worker.has_exited or worker.assignments() > before, "the thawed worker to exit or join again")


def sigterm(rig):
    worker = rig.any_worker()
    decided, burst = len(rig.reader.decided), max(1000, rig.options.events // 100)
    rig.traffic.send(burst)
    rig.wait(lambda: len(rig.reader.decided) > decided + burst // 20, "work on the burst to begin")
    rig.strike()
    rig.stop(worker)
    rig.fleet.start(worker.instance)


def scale(rig):
    for count in (1, 4, 1):
        rig.scale(count)
        rig.settle()
    rig.scale(WORKERS)


def lose_groups(rig):
    """As the expiry of offsets does while no worker runs. One worker has died in a transaction, or none."""
    if rig.dice.random() < 0.5:
        dead = rig.order(f"SIGKILL-batch-{rig.dice.choice(_MOMENTS)}")
        if rig.fleet.supervised.get(dead.instance) is dead:
            del rig.fleet.supervised[dead.instance]
    rig.scale(0)
    for group in GROUPS:
        rig.delete_group(group)
    rig.strike()
    rig.scale(WORKERS)


def kill_leader(topics, rig):
    node, restarts = rig.leader_of(rig.dice.choice(topics)), len(rig.fleet.restarted)
    rig.cluster.kill(node)
    rig.strike()
    # The workers must get by on two brokers.
    rig.pause(1)
    rig.catch_up()
    rig.cluster.start(node)
    rig.wait_for_replicas(*_EVERY_TOPIC)
    if exited := [worker.log.name for worker in rig.fleet.restarted[restarts:]]:
        raise AssertionError(f"the loss of one broker ended a worker; see {exited[0]}")


def outage(rig):
    rig.cluster.kill(*NODES)
    rig.pause(rig.options.outage)
    rig.cluster.start(*NODES)
    rig.strike()
    rig.catch_up()
    rig.wait_for_replicas(*_EVERY_TOPIC)


def add_partitions(rig):
    added = range(rig.partitions, rig.partitions + 2)
    rig.partitions, began = added.stop, time.time()
    rig.grow(OUTPUT, rig.partitions)
    rig.reader.follow(OUTPUT, added)
    rig.grow(INPUT, rig.partitions)
    rig.pause(_SECONDS_TO_FIND_PARTITIONS)
    prefixes = tuple(f"{INPUT}:{number}:" for number in added)
    rig.wait(lambda: all(f"{prefix}0" in rig.reader.decided for prefix in prefixes), "the new partitions to be read")
    rig.catch_up()
    rig.resizes.append((int(1000 * began), int(1000 * time.time())))


def break_tagger(order, rig):
    worker = rig.order(order)
    rig.wait(lambda: worker.has_exited, "the worker to give up on its tagger")


def fail_one_allocation(rig):
    rig.order("fail-one-allocation")


def poison(rig):
    rig.traffic.send(100, poison_share=0.5)


def change_model(rig):
    """To the default profile and back, one worker at a time."""
    for profile in ("default", "fast"):
        old = _models_at_work(rig)
        rig.fleet.profile = profile
        for instance in sorted(rig.fleet.supervised):
            rig.wait(rig.fleet.is_at_work, "the workers to get partitions")
            rig.stop(rig.fleet.supervised[instance])
            rig.fleet.start(instance)
        rig.wait(rig.fleet.is_at_work, "the workers to get partitions")
        if len(new := _models_at_work(rig)) != 1 or new & old:
            raise AssertionError(f"after a change of model, maskwire.model went from {old} to {new}")


def _models_at_work(rig):
    rig.catch_up()
    rig.reader.models.clear()
    rig.pause(0.3)
    return set(rig.wait(lambda: rig.reader.models, "a published event"))


class Kind(NamedTuple):
    """`share` is how many of 50 faults are of this kind, and `seconds` about how long one takes, to pace traffic."""

    title: str
    inflict: Callable
    share: int
    seconds: float


KINDS = {
    "kill": Kind("worker killed", kill, 4, 8),
    "kill-in-batch": Kind("worker killed in a transaction", partial(kill_in_transaction, "batch"), 4, 8),
    "kill-in-release": Kind("worker killed in a release", partial(kill_in_transaction, "release"), 2, 9),
    "freeze": Kind("worker frozen", freeze, 2, 10),
    "freeze-in-batch": Kind("worker frozen in a transaction", freeze_in_transaction, 3, 15),
    "sigterm": Kind("SIGTERM under load", sigterm, 8, 5),
    "scale": Kind("scaled 1-4-1", scale, 2, 15),
    "lost-groups": Kind("groups deleted", lose_groups, 3, 15),
    "leader": Kind("partition leader killed", partial(kill_leader, (INPUT, OUTPUT)), 2, 20),
    "coordinator": Kind("transaction coordinator killed", partial(kill_leader, (TRANSACTIONS,)), 2, 20),
    "group-coordinator": Kind("group coordinator killed", partial(kill_leader, (OFFSETS,)), 1, 20),
    "outage": Kind("all brokers down", outage, 1, 90),
    "partitions": Kind("partitions added", add_partitions, 2, 15),
    "hang": Kind("tagger hung", partial(break_tagger, "hang"), 2, 14),
    "memory": Kind("tagger out of memory", partial(break_tagger, "exhaust-memory"), 3, 4),
    "allocation": Kind("tagger out of memory once", fail_one_allocation, 3, 1),
    "poison": Kind("poison records", poison, 5, 1),
    "model": Kind("rolling change of model", change_model, 1, 15),
}


def schedule(names, count, seed):
    """One of each kind before a second of any, by their shares, in an order that the seed decides."""
    turns = range(max(KINDS[name].share for name in names))
    deck = [name for turn in turns for name in names if KINDS[name].share > turn]
    return random.Random(seed).sample(list(islice(cycle(deck), count)), count)
