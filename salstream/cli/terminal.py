"""Messages on stderr. What users typed is shown as text, never read as markup."""

import re

from rich.console import Console
from rich.text import Text

console = Console(stderr=True, markup=False, emoji=False, highlight=False)

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def literal(text: str, style: str = "") -> Text:
    """`text` on one line, with control characters spelled out so that a terminal obeys none."""
    return Text(_CONTROL.sub(lambda found: repr(found[0])[1:-1], text), style)


def say(message: str, label: str = "", style: str = "") -> None:
    """Print one unwrapped line, such as "Error: ...", with only its label styled."""
    console.print(Text.assemble((label and f"{label} ", style), literal(message)), soft_wrap=True)
