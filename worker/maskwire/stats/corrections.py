"""Every use of Faust's and aiokafka's private code, for the versions that the `faust` extra pins."""

import logging
from functools import cached_property
from typing import Any

import faust
from faust.transport.drivers import aiokafka as driver
from mode.utils.queues import FlowControlEvent

# A subclass would otherwise log as this module, and Faust's chatter as Maskwire's.
_FAUST_LOG = logging.getLogger("faust.maskwire")


class _ConsumerThread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
    logger = _FAUST_LOG

    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        # No setting does this short of exactly_once, and aborted records would be counted.
        consumer._isolation_level = "read_committed"
        return consumer


class _Consumer(driver.Consumer):  # type: ignore[misc]
    logger = _FAUST_LOG

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    def _to_message(self, tp: Any, record: Any) -> Any:
        message = super()._to_message(tp, record)
        if not self._is_changelog_tp(tp):
            message.key = message.value = None
        return message

    def _new_offset(self, tp: Any) -> int | None:
        """One past the newest acknowledged record, which is right only because they are acknowledged in order.

        Faust commits runs of consecutive offsets, and fills the gaps that markers and aborted records leave. It ends
        each gap one offset late, so that a commit advances by one transaction; it misses a gap after offset 0; and
        it lists every offset of a gap, however long.
        """
        newest: int | None = max(self._acked[tp], default=None)
        self._acked[tp].clear()
        self._acked_index[tp].clear()
        return None if newest is None else newest + 1

    async def _add_gap(self, tp: Any, offset_from: int, offset_to: int) -> None:
        """`_new_offset` needs no gaps, and would never clear them."""

    def verify_event_path(self, now: float, tp: Any) -> None:
        # A changelog is not fetched after recovery, which Faust would log as an error every few seconds.
        if not self._is_changelog_tp(tp):
            super().verify_event_path(now, tp)


class _Transport(driver.Transport):  # type: ignore[misc]
    Consumer = _Consumer


class _FlowControl(FlowControlEvent):
    def resume(self) -> None:
        # Resuming empties the queues. After a recovery Faust does it twice, and the second would lose records.
        if not self.is_active():
            super().resume()


class HeadersApp(faust.App):  # type: ignore[misc]
    """Reads committed records only, without their keys and values. Each topic may have one agent, unparallelized."""

    logger = _FAUST_LOG

    @cached_property
    def flow_control(self) -> _FlowControl:
        return _FlowControl(loop=self.loop)

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Tables in memory need none, and the file system may be read-only."""
