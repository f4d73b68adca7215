"""A group's status for someone who has just been woken: what is wrong, what to do, then the figures."""

from rich.console import Console
from rich.table import Column, Table

from maskwire.operations.status import GroupState, PartitionState, Status
from maskwire.support.terminal import duration, printable

_MOST_NAMED = 6
_MIXED = "A ROLLOUT IS UNFINISHED: the workers differ in model or policy. Finish it, or roll it back."


def show(status: Status, console: Console) -> None:
    """Prints the status, with what to do first."""
    colour = {GroupState.KEEPING_UP: "green", GroupState.CATCHING_UP: "yellow"}.get(status.state, "red")
    problem, advice = _headline(status)
    console.print(f"{status.state.upper().replace('-', ' ')}: {problem}", style=f"bold {colour}", soft_wrap=True)
    for line in (
        *([advice] if advice else []),
        *([_MIXED] if len({(worker.model, worker.policy) for worker in status.workers}) > 1 else []),
        "",
        f"group      {status.group}, over {status.sample_seconds:.0f} s",
        f"lag        {'' if status.lag_is_exact else 'up to '}{status.lag:,}",
        f"arriving   {_rate(status.arriving_per_second)}",
        f"processed  {_rate(status.processed_per_second)}",
        f"catch up   {_time_to_catch_up(status)}",
        f"workers    {len(status.workers)} running; {_workers_needed(status)}",
    ):
        console.print(line, soft_wrap=True)
    for table in (_workers(status), _partitions(status)):
        if table.rows:
            console.print("", table)


def _headline(status: Status) -> tuple[str, str]:
    match status.state:
        case GroupState.OFFLINE:
            return f"no broker answers for {_named(status, PartitionState.OFFLINE)}.", "Look at the brokers."
        case GroupState.RECORDS_LOST:
            return (
                f"retention has deleted unread records of {_named(status, PartitionState.RECORDS_LOST)}.",
                "Raise the input's retention. To accept the loss, start a worker once with --skip-lost-offsets.",
            )
        case GroupState.NO_WORKERS:
            return "the group has no members.", "Start the workers. If they exit, run maskwire check with their flags."
        case GroupState.MIXED_SECRETS:
            return (
                "the workers have different secrets, so one person gets two pseudonyms.",
                "Finish the rotation, or stop the odd ones: each name below holds its secret's fingerprint.",
            )
        case GroupState.REBALANCING:
            return "partitions are changing hands.", "Look again in a minute. If it lasts, workers keep restarting."
        case GroupState.STALLED:
            return (
                f"nothing is being committed on {_named(status, PartitionState.STALLED, PartitionState.UNASSIGNED)}.",
                "Read the log of the worker listed below, or of any if none is. A restart is safe.",
            )
        case GroupState.BLOCKED:
            return (
                f"a transaction that is still open holds back {_named(status, PartitionState.BLOCKED)}.",
                "Look at the producer that writes the input. The workers cannot read past it.",
            )
        case GroupState.FALLING_BEHIND:
            return "there is a backlog, and it is not shrinking.", _scaling_advice(status)
        case GroupState.CATCHING_UP:
            return "there is a backlog, and it is shrinking.", _scaling_advice(status)
        case GroupState.KEEPING_UP:
            return "there is no backlog.", ""


def _scaling_advice(status: Status) -> str:
    capacity = status.capacity
    if capacity is None:
        return "Look again with a longer --seconds."
    hot = [p for p in status.partitions if p.arriving_per_second > capacity.per_worker_per_second]
    if capacity.workers_needed > len(status.workers):
        return f"Scale to {capacity.workers_needed} workers."
    if capacity.workers_wanted > capacity.workers_needed:
        return "More workers would sit idle. Make them faster (--profile fast, a GPU), or add partitions."
    if hot:
        return f"{hot[0].topic}:{hot[0].partition} alone gets more than a worker can do. Make the workers faster."
    if status.state == GroupState.FALLING_BEHIND:
        return "There are enough workers, but the load is uneven: see the tables."
    return "No more workers are needed."


def _time_to_catch_up(status: Status) -> str:
    if status.seconds_to_catch_up is None:
        return "not as things are" if status.lag else "nothing to read"
    return f"in about {duration(status.seconds_to_catch_up)}" if status.seconds_to_catch_up else "caught up"


def _workers_needed(status: Status) -> str:
    capacity, most = status.capacity, len(status.partitions)
    if capacity is None:
        busy = status.processed_per_second or status.lag
        reason = "none ran at full speed throughout" if busy and status.workers else "the group is idle"
        return f"cannot tell how many are needed, since {reason}; at most {most} can work"
    goal = f"to catch up within {duration(capacity.catch_up_within_seconds)}"
    needed = f"{capacity.workers_wanted} needed {goal}, {capacity.workers_to_keep_up} to keep up"
    return f"{needed}, at {_rate(capacity.per_worker_per_second)} each; at most {most} can work"


def _workers(status: Status) -> Table:
    table = _table(("worker", "host", "model", "policy"), ("partitions", "lag", "processed"))
    for worker in status.workers:
        figures = str(worker.partitions), f"{worker.lag:,}", _rate(worker.processed_per_second)
        names = worker.client_id, worker.host, worker.model or "?", worker.policy or "?"
        table.add_row(*map(printable, names), *figures)
    return table


def _partitions(status: Status) -> Table:
    table = _table(("partition", "state", "worker"), ("lag", "arriving", "processed"))
    for row in sorted(status.partitions, key=lambda p: (list(PartitionState).index(p.state), -p.lag)):
        figures = f"{row.lag:,}", _rate(row.arriving_per_second), _rate(row.processed_per_second)
        known = row.state != PartitionState.OFFLINE
        names = f"{row.topic}:{row.partition}", row.state, printable(row.worker or "-")
        table.add_row(*names, *(figures if known else "???"))
    return table


def _table(names: tuple[str, ...], figures: tuple[str, ...]) -> Table:
    columns = [Column(name, overflow="fold") for name in names]
    return Table(*columns, *(Column(name, justify="right", no_wrap=True) for name in figures), box=None, pad_edge=False)


def _named(status: Status, *states: PartitionState) -> str:
    names = [f"{p.topic}:{p.partition}" for p in status.partitions if p.state in states]
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _rate(per_second: float) -> str:
    return f"{per_second:.1f}/s" if 0 < per_second < 10 else f"{per_second:,.0f}/s"
