import json

import numpy as np
import pytest

from salstream.pipeline.timings import Meter


@pytest.mark.parametrize("count", [1, 2, 19, 2000])
def test_percentiles_match_numpy(count):
    durations_ms = np.random.default_rng(count).lognormal(1, 1, count)
    meter = Meter()
    for duration_ms in durations_ms:
        meter.add_stages({"bip": duration_ms})
    timing = meter.stats().stages["bip"]
    expected = np.percentile(durations_ms, [50, 95], method="inverted_cdf")
    assert [timing.median_ms, timing.p95_ms] == pytest.approx(expected, rel=0.006)


def test_recent_figures_forget_the_start():
    meter = Meter()
    for duration_ms, share in [(50, 0.0)] * 300 + [(2, 1.0)] * 100:
        meter.add_stages({"bip": duration_ms})
        meter.add_reused(share)
    whole, recent = meter.stats(), meter.stats(recent=True)
    assert (whole.stages["bip"].median_ms, whole.reused) == pytest.approx((50, 0.25), rel=0.01)
    assert (recent.stages["bip"].p95_ms, recent.reused) == pytest.approx((2, 1), rel=0.01)


def test_json_leaves_out_what_was_not_measured():
    meter = Meter()
    meter.add_stages({"draw": 0})
    written = json.loads(json.dumps(meter.stats().as_json()))
    assert set(written) == {"frames", "dropped", "elapsed_s", "fps", "stages"}
    assert set(written["stages"]["draw"]) == {"median_ms", "p95_ms"}
