"""A network camera on 127.0.0.1 that can be made to stall and to drop, for tests and benchmarks."""

import threading
import time
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import BinaryIO, Self

import av
import numpy as np
from av.video.stream import VideoStream

# Codec: its encoder, pixel format, options, muxer and content type.
KINDS = {
    "mjpeg": ("mjpeg", "yuvj422p", {"qmin": "5", "qmax": "5"}, "mpjpeg",
              "multipart/x-mixed-replace;boundary=ffmpeg"),
    "h264": ("libx264", "yuv420p", {"preset": "veryfast", "tune": "zerolatency", "g": "30"},
             "mpegts", "video/mp2t"),
}  # fmt: skip


class LoopbackCamera(ThreadingHTTPServer):
    """Serves `images` (RGB) round and round, encoded beforehand, at `url`.

    Clear `flowing` to stall. Clear `up` to drop every connection, until it is set again.
    """

    def __init__(
        self, images: Iterable[np.ndarray], codec: str, fps: int = 30, login: str | None = None
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.codec, self.fps, self.login = codec, fps, login
        self.packets = list(self._encoded(images))
        self.flowing, self.up = threading.Event(), threading.Event()
        self.connected_s: list[float] = []
        self.url = f"http://{f'{login}@' if login else ''}127.0.0.1:{self.server_port}/video"

    def __enter__(self) -> Self:
        self.flowing.set()
        self.up.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.up.clear()
        self.shutdown()
        self.server_close()

    def _encoded(self, images: Iterable[np.ndarray]) -> Iterator[tuple[bytes, bool]]:
        name, layout, options, *_ = KINDS[self.codec]
        encoder = av.Codec(name, "w").create("video")
        encoder.pix_fmt, encoder.options = layout, dict(options)
        encoder.time_base, encoder.framerate = Fraction(1, self.fps), Fraction(self.fps)
        encoder.thread_count = 1  # so that no frame is held back
        for index, image in enumerate(images):
            self.size = image.shape[1], image.shape[0]
            if index == 0:
                encoder.width, encoder.height = self.size
            frame = av.VideoFrame.from_ndarray(image, "rgb24").reformat(format=layout)
            frame.pts = index
            yield from ((bytes(each), each.is_keyframe) for each in encoder.encode(frame))

    def send(self, socket: BinaryIO) -> None:
        name, layout, _, muxer, _ = KINDS[self.codec]
        options = {"flush_packets": "1"}
        with av.open(socket, "w", format=muxer, container_options=options) as output:
            stream = output.add_stream(name, self.fps)
            assert isinstance(stream, VideoStream)
            stream.cctx.width, stream.cctx.height = self.size
            stream.cctx.pix_fmt = layout
            output.start_encoding()
            began_s = time.perf_counter()
            for index in count():
                time.sleep(max(0, began_s + index / self.fps - time.perf_counter()))
                if not self.up.is_set():
                    return
                if self.flowing.is_set():
                    data, is_keyframe = self.packets[index % len(self.packets)]
                    packet = av.Packet(data)
                    packet.stream, packet.time_base = stream, Fraction(1, self.fps)
                    packet.pts, packet.dts, packet.is_keyframe = index, index, is_keyframe
                    output.mux_one(packet)


class _Handler(BaseHTTPRequestHandler):
    server: LoopbackCamera
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        camera = self.server
        camera.connected_s.append(time.perf_counter())
        secret = camera.login and f"Basic {b64encode(camera.login.encode()).decode()}"
        if not camera.up.is_set():
            self.send_error(503)
        elif secret and self.headers["Authorization"] != secret:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Length", "0")
            self.end_headers()
        else:
            self.send_response(200)
            self.send_header("Content-Type", KINDS[camera.codec][-1])
            self.end_headers()
            with suppress(OSError, av.FFmpegError):  # the viewer left
                camera.send(self.wfile)  # type: ignore[arg-type]

    def log_message(self, *_: object) -> None:
        pass
