import json
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from salstream.cli.terminal import DiscreetGroup
from salstream.cli.webcam import webcam
from salstream.errors import SalstreamError, SourceError
from salstream.media.live.feed import Feed
from salstream.media.live.receiver import Arrival, Backlog
from salstream.media.live.sources import open_feed
from salstream.media.urls import without_secrets
from salstream.settings.live import Capture
from tests.live.rigs import PATIENCE_S, live_frame, recorded, scene, until
from tools.loopback import LoopbackCamera

SECRET = "hunter2"
QUICK = "webcam", "--no-window", "--seeds", "boundary", "--duration", "0.1", "--timeout", "60"


def serving(codec="mjpeg"):
    return LoopbackCamera([scene()] * 10, codec, login=f"admin:{SECRET}")


@pytest.mark.parametrize("codec", ["mjpeg", "h264"])
def test_a_stream_plays_and_its_password_is_kept_nowhere(salstream_cli, codec):
    with serving(codec) as camera:
        url = f"{camera.url}?token={SECRET}"
        code, out, err = salstream_cli(*QUICK, url, "--record", "a.mkv", "--stats", "a.json")
    assert code == 0 and f"http://127.0.0.1:{camera.server_port}: 320x180" in err
    assert recorded("a.mkv")[0].width == 320
    assert SECRET not in out + err
    assert not any(SECRET.encode() in each.read_bytes() for each in Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("http://guest:{secret}@{host}/", "refused access"),
        ("https://admin:{secret}@{host}/", "no secure connection"),
        ("htp://admin:{secret}@{host}/", "cannot read htp URLs"),
        ("http:/admin:{secret}@{host}/a.mjpg", "a URL starts like"),
        ("{host}/a.mjpg?pwd={secret}", "a URL starts like"),
        ("{clip} --record rtmp://{host}/live/{secret}", "not to a URL"),
        ("{clip} --size http://admin:{secret}@{host}/", "is not a size"),
        ("{clip} --model http://{host}/?key={secret}", "key=***"),
    ],
)
def test_no_error_shows_the_password(salstream_cli, sample_clip, arguments, words):
    with serving() as camera:
        names = {"secret": SECRET, "host": f"127.0.0.1:{camera.server_port}", "clip": sample_clip}
        given = [each.format(**names) for each in arguments.split()]
        code, out, err = salstream_cli("webcam", "--timeout", "60", *given)
    assert code in (1, 2) and words in err and SECRET not in out + err


@pytest.mark.parametrize("before", [[], ["webcam", "0"], ["webcam", "--view"]])
def test_nor_does_the_parser(before):
    app = typer.Typer(cls=DiscreetGroup, callback=lambda: None)
    app.command()(webcam)
    result = CliRunner().invoke(app, [*before, f"rtsp://a:{SECRET}@camera/"])
    assert result.exit_code == 2 and "***@camera" in result.output
    assert SECRET not in result.output


def test_no_punctuation_in_a_password_lets_part_of_it_out():
    rng = np.random.default_rng(0)
    for _ in range(500):
        first, second = ("".join(rng.choice([*"@:/?#[]%&=\\'1"], rng.integers(3))) for _ in "12")
        url = f"rtsp://admin:{first}{SECRET}{second}{SECRET}@127.0.0.1:554/live"
        try:
            name = open_feed(url, Capture(), print).name  # which does not connect
        except SalstreamError as error:
            name = str(error)
        assert SECRET not in name + without_secrets(f"cannot read '{url}'")


def test_retries_back_off_and_the_loss_is_told_once():
    attempts, waits, notes = iter([1, *[0] * 7, 1]), [], []

    class Flaky(Feed):
        def _connection(self):
            yield from [live_frame(scene(), 0)] * next(attempts)
            raise SourceError("gone")

    source = Flaky("flaky", notes.append)
    source._stopped = SimpleNamespace(is_set=lambda: False, wait=waits.append)
    frames = source.start()
    assert next(frames).time < next(frames).time
    assert waits == [0.25, 0.5, 1, 2, 4, 8, 8, 8]
    assert notes[0] == "gone; waiting for it" and len(notes) == 2


@pytest.mark.parametrize("keyframe_every", [1, 12, 100])
def test_a_slow_decoder_is_never_far_behind_and_resumes_at_keyframes(keyframe_every):
    rng, skipped, taken = np.random.default_rng(0), [], [-1]
    backlog = Backlog(skipped.append)
    for number in range(1000):
        packet = SimpleNamespace(number=number, is_keyframe=number % keyframe_every == 0)
        backlog.put(Arrival(packet, number / 30))
        if rng.random() < 0.4 and (arrival := backlog.take(0)):
            assert arrival.packet.is_keyframe or arrival.packet.number == taken[-1] + 1
            assert number / 30 - arrival.at_s <= 1
            taken.append(arrival.packet.number)
    assert len(taken) - 1 + sum(skipped) + len(backlog) == 1000 and len(taken) > 100


@pytest.mark.system
@pytest.mark.parametrize("codec", ["mjpeg", "h264"])
def test_a_stream_that_stalls_drops_and_returns(start, codec):
    def said():
        return Path("log.txt").read_text()

    def lose(switch, words):
        size = until(lambda: Path("a.ts").exists() and Path("a.ts").stat().st_size)
        until(lambda: Path("a.ts").stat().st_size > size)
        mark = len(said())
        switch.clear()
        until(lambda: words in said()[mark:])
        switch.set()
        until(lambda: "is back" in said()[mark:].partition(words)[2])

    with serving(codec) as camera:
        process = start(camera.url, "--timeout", "3", "--record", "a.ts", "--stats", "a.json")
        lose(camera.flowing, "sent nothing for 3 s; waiting for it")
        lose(camera.up, "closed the connection; waiting for it")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 0
    assert json.loads(Path("a.json").read_text())["reconnections"] >= 2
    gaps = np.diff([frame.time for frame in recorded("a.ts")])
    assert gaps.min() > 0 and gaps.max() > 2.5
    assert SECRET not in said() and "Traceback" not in said()
