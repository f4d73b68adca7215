import threading
from types import SimpleNamespace

import pytest

from helpers import record
from maskwire.core.errors import WorkerError
from maskwire.service.pool import PipelinePool
from maskwire.settings.model import Batching
from maskwire.support.threads import in_background


def test_a_hung_tagger_meets_its_deadline():
    released = threading.Event()
    hanging = SimpleNamespace(process=lambda _: released.wait(30) and [], update_wordings=len, model="hanging")
    pool = PipelinePool([hanging], Batching(), 0.01)
    in_background(lambda: pool.process([record({}, offset=7)]))
    with pytest.raises(WorkerError, match=r"timeout_seconds.*in:0:7"):
        pool.watch(released)
    released.set()
