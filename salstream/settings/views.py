"""The ways of showing a map."""

from typing import Literal, get_args

from salstream.errors import UsageError

View = Literal["heatmap", "spotlight", "outline", "blur", "map", "cutout", "superpixels", "stages"]
VIEWS: tuple[View, ...] = get_args(View)


def check_view(view: str) -> None:
    if view not in VIEWS:
        raise UsageError(f"view must be one of {', '.join(VIEWS)}, not {view!r}")
