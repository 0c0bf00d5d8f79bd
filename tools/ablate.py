"""What each stage adds: `python -m tools.ablate stages|papers|priors DATASET`.

stages  the network's map, then BIP, then GWB and, for clips, reuse
papers  the two papers' own ablations, with the border as seeds
priors  GWB over a weak prior and over a nearly perfect one
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

import cv2
import numpy as np

from salstream import Detector, Saliency
from salstream.evaluation.datasets import Dataset
from salstream.evaluation.scoring import Answer, Case, Detecting, Method, measure
from salstream.saliency.affinity import Affinity
from salstream.saliency.bip import Seeds, propagate
from salstream.saliency.graph import GraphBuilder
from salstream.saliency.gwb.refiner import GwbSettings
from salstream.scaling import resize

ROUNDS: dict[str, list[int]] = defaultdict(list)


def stage_of(method: Detecting, pick: Callable[[Saliency], np.ndarray]) -> Method:
    """Another map from the result that `method` has just made, put back between any bars."""

    def answer(case: Case) -> Answer:
        result = method.last
        return Answer(replace(result, analysis=replace(result.analysis, final=pick(result))).map)

    return answer


def stages(is_video: bool) -> dict[str, Method]:
    def cue(result: Saliency) -> np.ndarray:
        return result.analysis.cue / np.float32(255)

    cold = Detecting(Detector(still=not is_video, reuse=False))
    methods = {
        "network, BIP": cold,
        "network alone": stage_of(cold, cue),
        "network, BIP, GWB": Detecting(Detector(still=not is_video, reuse=False, refine=True)),
    }
    if is_video:
        methods["reuse: default"] = warm = Detecting(Detector())
        methods["reuse: network and motion alone"] = stage_of(warm, cue)
        methods["reuse: BIP before steadying"] = stage_of(warm, lambda result: result.analysis.bip)
        methods["reuse: default, GWB"] = Detecting(Detector(refine=True))
        methods["reuse: motion seeds"] = Detecting(Detector(seeds="motion"))
        methods["reuse: boundary seeds"] = Detecting(Detector(seeds="boundary"))
    return methods


def papers(is_video: bool) -> dict[str, Method]:
    def direction(name: str) -> Method:
        def pick(result: Saliency) -> np.ndarray:
            regions, seeds = result.analysis.regions, result.analysis.seeds
            affinity = Affinity.of(regions, GraphBuilder(regions.grid).update(regions))
            nothing = np.zeros_like(seeds.background)
            if name == "foreground only":
                seeds = Seeds(seeds.foreground & ~seeds.background, nothing)
            elif name == "background only":
                seeds = Seeds(seeds.background, nothing)
            values, rounds = propagate(affinity, seeds)
            ROUNDS[name].append(rounds)
            return regions.paint(1 - values if name == "background only" else values)

        return stage_of(bip, pick)

    def gwb(**switches: bool) -> Method:
        detector = Detector(seeds="boundary", still=not is_video, refine=True)
        detector.recipe = replace(detector.recipe, gwb=GwbSettings(**switches))
        return Detecting(detector)

    bip = Detecting(Detector(seeds="boundary", still=not is_video))
    return {
        "BIP": bip,
        **{name: direction(name) for name in ("both ways", "foreground only", "background only")},
        "GWB": gwb(),
        "GWB, one layer": gwb(two_layers=False),
        "GWB, no geodesic weight": gwb(geodesic_weight=False),
        "GWB, no CRF": gwb(use_crf=False),
    }


def priors(is_video: bool) -> dict[str, Method]:
    def frequency_tuned(case: Case) -> np.ndarray:
        """Achanta et al. (2009): the distance of the blurred image from its mean colour."""
        lab = cv2.cvtColor(case.frame.rgb / np.float32(255), cv2.COLOR_RGB2Lab)
        distance = np.linalg.norm(cv2.GaussianBlur(lab, (5, 5), 0) - lab.mean(axis=(0, 1)), axis=2)
        return cv2.normalize(distance, None, 0, 1, cv2.NORM_MINMAX).clip(0, 1).astype(np.float32)

    def blurred_mask(case: Case) -> np.ndarray:
        mask = resize(case.supplied, case.frame.size)
        return cv2.GaussianBlur(mask, None, 0.02 * max(mask.shape)).clip(0, 1)

    def pair(name: str, prior: Callable[[Case], np.ndarray]) -> dict[str, Method]:
        refiner = Detecting(Detector(still=not is_video))
        return {
            name: lambda case: Answer(prior(case)),
            f"{name}, GWB": lambda case: refiner(replace(case, supplied=prior(case))),
        }

    return pair("frequency-tuned", frequency_tuned) | pair("blurred mask", blurred_mask)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tables = {table.__name__: table for table in (stages, papers, priors)}
    parser.add_argument("table", choices=tables)
    parser.add_argument("dataset")
    parser.add_argument("--every", type=int, default=1, help="take one item in this many")
    given = parser.parse_args()

    cv2.setNumThreads(0)
    data = Dataset.open(given.dataset)
    items = data.items[:: given.every]
    if given.table == "priors":
        items = [replace(item, maps=item.masks) for item in items]
    rows = measure(replace(data, items=items), tables[given.table](data.is_video), lambda _: None)
    print(f"{len(items):<32} mean-F  max-F    MAE flicker rounds")
    for row in rows:
        scores = f"{row.scores.mean_f:7.4f}{row.scores.max_f:7.4f}{row.scores.mae:7.4f}"
        flicker = f"{row.flicker:.4f}" if row.flicker is not None else ""
        rounds = f"{fmean(ROUNDS[row.name]):.1f}" if ROUNDS[row.name] else ""
        print(f"{row.name:32}{scores}{flicker:>8}{rounds:>7}")


if __name__ == "__main__":
    main()
