"""Which conversation an event belongs to, and what the turn before it asked."""

import hashlib
from collections import deque

from maskwire.core.records import Question, Turn
from maskwire.core.values import Event
from maskwire.detect.replies import question_in

_USUAL_FIELDS = ("conversation", "conversation_id")
# Kept beyond `look_back`, so that records which are read again after an abort find their questions still here.
_SLACK = 5000


def conversation_of(event: Event, key: bytes | None, field: str | None) -> bytes | None:
    """Gives a digest of the named field, else of the record's key, else of a field with a usual name."""
    named = _value_at(event, field.split(".")) if field else None
    if named is None and key is None:
        named = next(filter(None, (_value_at(event, [name]) for name in _USUAL_FIELDS)), None)
    if named is None and key is None:
        return None
    return hashlib.blake2b(key or b"" if named is None else named.encode(errors="replace"), digest_size=16).digest()


def _value_at(event: Event, path: list[str]) -> str | None:
    """In an array, the first element counts."""
    for name in path:
        while isinstance(event, list) and event:
            event = event[0]
        event = event.get(name) if isinstance(event, dict) else None
    return None if event is None or event == "" or isinstance(event, dict | list) else str(event)


class OpenQuestions:
    """The requests for personal data in one partition or file, from position `known_from` to before `read_to`.

    It holds only turns that may ask and those that follow them, and forgets what lies far behind. What a turn asks is
    worked out only once a short reply follows, which most never get. If it is `eager`, that is done at once: the
    answers are the same, for more time and about an eighth of the memory.
    """

    def __init__(self, look_back: int, start: int = 0, eager: bool = False) -> None:
        self.eager = eager
        self.known_from = self.read_to = start
        self._look_back = look_back
        self._turns: dict[bytes, list[tuple[int, tuple[str, ...]]]] = {}
        self._order: deque[tuple[int, bytes]] = deque()

    def take(self, position: int, turn: Turn | None) -> Question | None:
        """Notes the turn at this position, and gives what the one before it asked. A position may come again."""
        requests = self._requests_before(position, turn.conversation) if turn else ()
        if position >= self.read_to:
            self.read_to = position + 1
            if turn and turn.says:
                self._note(position, turn, follows_request=bool(requests))
            self._forget_before(position - self._look_back - _SLACK)
        return next(filter(None, map(question_in, requests)), None) if turn and turn.may_reply else None

    def _note(self, position: int, turn: Turn, follows_request: bool) -> None:
        requests = tuple(filter(question_in, turn.requests)) if self.eager else turn.requests
        if requests or follows_request:
            self._turns.setdefault(turn.conversation, []).append((position, requests))
            self._order.append((position, turn.conversation))

    def _requests_before(self, position: int, conversation: bytes) -> tuple[str, ...]:
        for earlier, requests in reversed(self._turns.get(conversation, ())):
            if earlier < position:
                return requests if position - earlier <= self._look_back else ()
        return ()

    def _forget_before(self, position: int) -> None:
        self.known_from = max(self.known_from, position)
        while self._order and self._order[0][0] < position:
            conversation = self._order.popleft()[1]
            del self._turns[conversation][0]
            if not self._turns[conversation]:
                del self._turns[conversation]
