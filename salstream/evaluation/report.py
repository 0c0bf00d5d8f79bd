"""What `evaluate` returns, and the same as JSON and as a plot."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from salstream.evaluation.scoring import Row

PLOT_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")


@dataclass(frozen=True)
class Evaluation:
    """`rows` holds the detector or the supplied maps first, then the centre blob."""

    dataset: str
    items: int
    is_video: bool
    rows: list[Row]
    unpaired: list[str]

    def as_json(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset,
            "clips" if self.is_video else "images": self.items,
            "unpaired": self.unpaired,
            "results": {row.name: _figures(row) for row in self.rows},
        }


def _figures(row: Row) -> dict[str, Any]:
    scores = row.scores
    return {
        "mean_f": scores.mean_f,
        "max_f": scores.max_f,
        "adaptive_f": scores.adaptive_f,
        "mae": scores.mae,
        "s_measure": scores.s_measure,
        "flicker": row.flicker,
        "time_ms": row.time_ms,
        "crop": row.crop and row.crop.as_json(),
        "precision": scores.precision.round(5).tolist(),
        "recall": scores.recall.round(5).tolist(),
    }


def write_json(result: Evaluation, file: Path) -> None:
    file.write_text(json.dumps(result.as_json()) + "\n")


def write_plot(result: Evaluation, file: Path, format: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4.5), dpi=120, layout="constrained")
    axes = figure.add_subplot(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1))
    for row in result.rows:
        label = f"{row.name} (max-F {row.scores.max_f:.3f})"
        axes.plot(row.scores.recall, row.scores.precision, label=label)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(file, format=format)
