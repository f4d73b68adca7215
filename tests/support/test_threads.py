import pytest

from maskwire.core.errors import WorkerError
from maskwire.support.threads import Stop, alongside


def test_a_failure_beside_the_main_loop_is_raised_even_from_a_nested_job():
    stop = Stop()

    def failing():
        with alongside(stop):
            raise WorkerError("inner")

    with pytest.raises(WorkerError, match="inner"), alongside(stop, failing):
        stop.wait(60)
