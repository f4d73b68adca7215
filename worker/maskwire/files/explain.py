"""Shows what made each span. This prints the raw text, as the user asked."""

from rich.console import Console
from rich.text import Text

from maskwire.core.spans import Span
from maskwire.pipeline.masker import Masked
from maskwire.policy.render import spans_to_mask
from maskwire.support.terminal import printable

_COLOURS = {"model": "magenta", "doubt": "yellow", "mention": "blue"}
_RULE_COLOUR = "cyan"


def explain(console: Console, where: str, masked: Masked) -> None:
    plan, risk, unsure = masked.plan, masked.risk, masked.unsure
    console.print(Text(f"{where}: risk {risk:.3f}{', unsure' * unsure}", "bold"))
    for text in plan.texts:
        if spans := spans_to_mask(text, unsure):
            marked = Text(printable(text.text))
            for span in spans:
                marked.stylize(f"reverse {_colour(span)}", span.start, span.end)
            console.print(Text.assemble("  ", printable(text.path[1:] or "value"), ": ", marked))
            for span in spans:
                found = printable(text.text[span.start : span.end])
                console.print(Text(f"    {span.label:<12} {span.source:<14} {span.score:.2f}  {found}", _colour(span)))
    for whole in plan.wholes:
        action = whole.operator.kind if whole.operator else "masked"
        console.print(
            Text(f"  {printable(whole.path[1:])}: {whole.label or 'id'}, {action} whole, by its name or form", "green")
        )


def _colour(span: Span) -> str:
    return _COLOURS.get(span.source, _RULE_COLOUR)
