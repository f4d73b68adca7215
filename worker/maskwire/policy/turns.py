"""Follows the turns within one event, to say which values are replies to a request for personal data."""

from maskwire.core.records import Question
from maskwire.detect.replies import is_short, possible_request, question_in


class Turns:
    """`earlier` is what the last event of the same conversation asked."""

    def __init__(self, earlier: Question | None) -> None:
        self._earlier = earlier
        self._last_message = ""
        self.may_reply = False
        # The last value at each path, and whether that is a message's.
        self._last: dict[str, tuple[str, bool]] = {}

    def take(self, value: str, path: str, is_message: bool) -> Question | None:
        """Notes the next value, and gives the question that it is a short reply to, if there is one."""
        before = [self._last.get(path, ("", False))[0], self._last_message * is_message]
        self._last[path] = value, is_message
        if is_message:
            self._last_message = value
            self.may_reply |= is_short(value)
        if not (any(before) or self._earlier) or not is_short(value):
            return None
        asked = (question_in(turn) for turn in dict.fromkeys(before) if _could_ask(turn))
        return next(filter(None, asked), self._earlier if is_message else None)

    @property
    def says_something(self) -> bool:
        return bool(self._last_message)

    def requests(self) -> tuple[str, ...]:
        """Gives the ends of the event's last messages that may ask for something. Of a subject and a body, both may."""
        messages = (value for value, is_message in self._last.values() if is_message and _could_ask(value))
        return tuple(filter(None, map(possible_request, messages)))


def _could_ask(turn: str) -> bool:
    return " " in turn or turn.endswith(("?", ":", "؟"))
