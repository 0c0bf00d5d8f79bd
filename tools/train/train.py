"""Train the seed network on one CPU core.

    python tools/train/train.py DATA RUN

`RUN/last.pt` is a checkpoint that a second call resumes from. For `export.py`, `RUN/best.pt` holds
the weights with the lowest error on the held-out pairs, `final.pt` the latest, and `start.pt` those
that `--start` gave.
"""

import argparse
import math
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from augment import Sample, Sampler
from data import Pair, as_input, load_pairs
from depthwise import quicken
from model import SeedNet
from restore import restore
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

BATCH = 16
# Whole frames, stills and windows, as the detector shows them to the network.
SHAPES = (*[(256, 160)] * 3, *[(256, 192)] * 2, *[(192, 256)] * 2, (128, 128), (160, 96), (96, 160))
PEAK_RATES = (4e-4, 1.5e-3)  # backbone, decoder
AVERAGE_EVERY = 8
HAS_BFLOAT16 = torch.ops.mkldnn._is_mkldnn_bf16_supported()  # emulating it is far slower


def mask_loss(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """Cross-entropy plus soft intersection over union, which weighs small subjects fairly."""
    truth = functional.adaptive_avg_pool2d(truth, logits.shape[2:])
    guess = logits.sigmoid()
    both = (guess * truth).sum((1, 2, 3))
    either = (guess + truth).sum((1, 2, 3)) - both
    slack = 0.002 * truth[0].numel()
    overlap = (both + slack) / (either + slack)
    return functional.binary_cross_entropy_with_logits(logits, truth) + 1 - overlap.mean()


def stacked(samples: list[Sample]) -> tuple[torch.Tensor, torch.Tensor]:
    """The network's two inputs."""
    motion = np.stack([sample.motion for sample in samples])
    return as_input([sample.rgb for sample in samples]), torch.from_numpy(motion)[:, None]


def batch_loss(model: SeedNet, sampler: Sampler) -> torch.Tensor:
    shape = SHAPES[sampler.rng.integers(len(SHAPES))]
    samples = [sampler.draw(*shape) for _ in range(BATCH)]
    with torch.autocast("cpu", torch.bfloat16, HAS_BFLOAT16):
        fine, coarse = model(*stacked(samples))
    truth = torch.from_numpy(np.stack([sample.mask for sample in samples]))[:, None] / 255
    fine = functional.interpolate(fine.float(), scale_factor=2.0, mode="bilinear")
    return mask_loss(fine, truth) + 0.4 * mask_loss(coarse.float(), truth)


def validation_sets(pairs: list[Pair]) -> dict[str, list[Sample]]:
    """The held-out photos as they are, and once more as wide video-like frames."""
    sets: dict[str, list[Sample]] = {"duts": [], "portraits": []}
    for pair in pairs:
        rgb = cv2.resize(pair.rgb, (224, 224), interpolation=cv2.INTER_AREA)
        sets[pair.source].append(Sample(rgb, pair.mask, np.zeros((56, 56), np.float32)))
    sampler = Sampler(pairs, seed=1)
    sets["video"] = [sampler.draw(224, 128) for _ in range(400)]
    return sets


@torch.inference_mode()
def score(model: torch.nn.Module, samples: list[Sample]) -> tuple[float, float]:
    """MAE, and F (β² = 0.3) at one half over the samples that have a subject."""
    errors, fs = [], []
    for start in range(0, len(samples), BATCH):
        some = samples[start : start + BATCH]
        with torch.autocast("cpu", torch.bfloat16, HAS_BFLOAT16):
            batch = model(*stacked(some)).float().numpy()
        for logits, (_, mask, _) in zip(batch, some, strict=True):
            guess = torch.from_numpy(cv2.resize(logits[0], mask.shape[::-1])).sigmoid().numpy()
            truth, found = mask > 127, guess > 0.5
            errors.append(np.abs(guess - truth).mean())
            if truth.any():
                fs.append(1.3 * (found & truth).sum() / (0.3 * truth.sum() + found.sum()))
    return float(np.mean(errors)), float(np.mean(fs))


def score_all(model: torch.nn.Module, sets: dict[str, list[Sample]]) -> tuple[float, str]:
    """The summed error, and a line that gives each set's scores."""
    scores = {name: score(model, samples) for name, samples in sets.items()}
    report = "  ".join(f"{name} MAE {e:.4f} F {f:.4f}" for name, (e, f) in scores.items())
    return sum(e for e, _ in scores.values()), report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--check-every", type=int, default=2000)
    parser.add_argument("--start", type=Path, help="an exported network to go on from")
    parser.add_argument("--pace", type=float, default=1, help="scales the learning rates")
    args = parser.parse_args()

    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    torch.manual_seed(0)
    args.run.mkdir(parents=True, exist_ok=True)
    pairs = load_pairs(args.data)
    sets = validation_sets([p for p in pairs if p.held_out])
    model = SeedNet(pretrained=True).to(memory_format=torch.channels_last)
    if args.start:
        restore(model, args.start, stacked(sets["video"][:200]))
        torch.save(model.state_dict(), args.run / "start.pt")
        print(f"start  {score_all(model.eval(), sets)[1]}", flush=True)
    quicken(model.train())
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.98), use_buffers=True).eval()
    groups = [
        [p for name, p in model.named_parameters() if name.startswith("backbone") == in_backbone]
        for in_backbone in (True, False)
    ]
    optimiser = torch.optim.AdamW([{"params": g} for g in groups], weight_decay=0.03, fused=True)
    parts = {"model": model, "average": average, "optimiser": optimiser}

    done, best = 0, math.inf
    if (args.run / "last.pt").exists():
        saved = torch.load(args.run / "last.pt")
        done, best = saved["step"], saved["best"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    sampler = Sampler([p for p in pairs if not p.held_out], done)

    started = time.monotonic()
    for step in range(done + 1, args.steps + 1):
        # Warm up, hold, then fall to nothing over the last 70% of the run.
        pace = min(step / 200, 1.0, (args.steps - step + 1) / (0.7 * args.steps))
        for group, peak in zip(optimiser.param_groups, PEAK_RATES, strict=True):
            group["lr"] = peak * pace * args.pace
        optimiser.zero_grad()
        batch_loss(model, sampler).backward()
        optimiser.step()
        if step % AVERAGE_EVERY == 0:
            average.update_parameters(model)
        if step % args.check_every == 0 or step == args.steps:
            error, report = score_all(average, sets)
            print(f"step {step}  {time.monotonic() - started:.0f} s  {report}", flush=True)
            torch.save(average.module.state_dict(), args.run / "final.pt")
            if error < best:
                best = error
                torch.save(average.module.state_dict(), args.run / "best.pt")
            state = {name: part.state_dict() for name, part in parts.items()}
            torch.save({"step": step, "best": best, **state}, args.run / "last.pt")


if __name__ == "__main__":
    main()
