"""Messages on stderr. What users typed is shown as text, never as markup, and less any password."""

import re
from typing import Any

import typer
from rich.console import Console
from rich.text import Text
from typer.core import TyperGroup

from salstream.media.urls import without_secrets

console = Console(stderr=True, markup=False, emoji=False, highlight=False)

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def literal(text: str, style: str = "") -> Text:
    """`text` on one line, with control characters spelled out so that a terminal obeys none."""
    return Text(_CONTROL.sub(lambda found: repr(found[0])[1:-1], without_secrets(text)), style)


def say(message: str, label: str = "", style: str = "") -> None:
    """Print one unwrapped line, such as "Error: ...", with only its label styled."""
    console.print(Text.assemble((label and f"{label} ", style), literal(message)), soft_wrap=True)


class DiscreetGroup(TyperGroup):
    """The parser's own errors quote the argument that it could not place, which may be a URL."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            error.message = without_secrets(error.message)
            raise
