"""The window of every frame, as CSV."""

import csv
from collections.abc import Iterable
from pathlib import Path

from salstream.effects.framing.plan import CropPlan


def write_boxes(path: Path, plan: CropPlan, times_s: Iterable[float]) -> None:
    """A plan with split shots gets four more columns, which are empty in its other shots."""
    header = ["frame", "time", "x", "y", "width", "height"]
    if any(len(shot.windows) == 2 for shot in plan.shots):
        header += ["x2", "y2", "width2", "height2"]
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(header)
        for index, time_s in enumerate(times_s):
            values = [f"{value:.3f}" for window in plan.windows_at(time_s) for value in window]
            table.writerow([index, f"{time_s:.6f}", *values, *[""] * 4][: len(header)])
