"""`maskwire mask` and `maskwire tag`: the results of a file's events, on standard output."""

import logging
from pathlib import Path

from rich.console import Console

from maskwire.codecs.json_values import dump_json
from maskwire.core.errors import BadInputError
from maskwire.core.values import Event, Prose
from maskwire.files.events import Line
from maskwire.files.explain import explain
from maskwire.files.printing import FilePrinter, print_line
from maskwire.pipeline.formats.items import span_rows
from maskwire.pipeline.in_order import InOrder
from maskwire.pipeline.masker import Input, Masked, Masker, blaming_the_input

log = logging.getLogger(__name__)


class FileMasker(FilePrinter[Masked]):
    def __init__(self, masker: Masker, path: Path, explain_on: Console | None = None) -> None:
        super().__init__(path, masker.limits.max_bytes)
        self._masker = masker
        self._console = explain_on
        self._in_order = InOrder(masker)

    def rewrite(self, inputs: list[Input]) -> list[Masked | BadInputError]:
        return self._in_order.mask(inputs)

    def heading(self, columns: list[str]) -> dict[str, str]:
        """The first row may be data after all, so it is examined as an object's keys are."""
        fields = self._masker.fields
        kept = [name for name in columns if not fields.child(fields.root, name).drop]
        [header] = self._masker.mask_or_raise([Input(dict.fromkeys(kept))])
        names = list(self._masker.renderer(mask_doubtful=False).render(header.plan.root))
        if names != kept:
            log.warning("the header held personal data, and is masked; if the file has none, pass --no-header")
        return dict(zip(kept, names, strict=True))

    def note(self, where: str, result: Masked) -> None:
        self.counts["unsure" if result.unsure else "sure"] += 1
        if self._console:
            explain(self._console, where, result)

    def print_tags(self) -> None:
        ids: dict[int, Event] = {}

        def message(line: Line) -> Input:
            event = line.input.decode(self.max_bytes).event if isinstance(line.input, Input) else None
            if not isinstance(event, dict) or not isinstance(event.get("text"), str):
                raise BadInputError("no-text", 'it is not an object with a string under "text"')
            ids[line.number] = event.get("id", line.number)
            conversation = event.get("conversation")
            return Input(Prose(event["text"]), key=None if conversation is None else dump_json(conversation))

        with self._json_events() as (lines, _):
            for line, masked in self._results(line._replace(input=blaming_the_input(message, line)) for line in lines):
                answer = {"id": ids.pop(line.number), "spans": span_rows(masked.plan.texts[0].detection.spans)}
                route = "review" if masked.unsure else "publish"
                print_line(
                    dump_json(answer | {"risk": round(masked.risk, 6), "route": route, "language": masked.language})
                )
