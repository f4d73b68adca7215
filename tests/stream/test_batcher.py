from helpers import record
from maskwire.settings.model import Batching
from maskwire.stream.batcher import Batcher
from maskwire.stream.consumer import Assignment, Fetched


def fetched(count, size=4):
    owned = Assignment(("in", 0))
    return [Fetched(owned, record(b"x" * size), offset) for offset in range(count)]


def test_a_batch_closes_by_count_by_tokens_or_by_waiting():
    batcher = Batcher(Batching(max_records=5, max_tokens=100, max_wait_ms=50))
    batcher.add(fetched(7), now=0)
    assert (batcher.room(), len(batcher.take(0, handler_idle=False))) == (0, 5)
    assert batcher.take(0.04, handler_idle=True) == batcher.take(9, handler_idle=False) == []
    assert len(batcher.take(0.05, handler_idle=True)) == 2
    batcher.add(fetched(3, size=240), now=1)
    assert (batcher.room(), len(batcher.take(1, handler_idle=False))) == (0, 2)
