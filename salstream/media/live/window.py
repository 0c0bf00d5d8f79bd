"""The preview window. Only the main thread may use it, as macOS demands."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
from av.video.reformatter import Interpolation

from salstream.media.colour import FULL_RGB, convert
from salstream.media.picture import Picture

if TYPE_CHECKING:
    from pygame import Surface

_NO_DESKTOP = ("offscreen", "dummy", "evdev", "kmsdrm")
_FIRST_SIZE = (960, 540)
_MOST_OF_DESKTOP = 0.8
_WHITE, _YELLOW, _RED, _PLATE = (240, 240, 240), (255, 235, 60), (200, 30, 30), (15, 15, 20, 205)


@dataclass(frozen=True)
class Captions:
    """Text over the preview. It never reaches any other output."""

    title: str = "salstream"
    badges: tuple[str, ...] = ()
    message: str = ""
    keys: Sequence[tuple[str, str]] = ()


def start_display() -> str | None:
    """Start the desktop's video driver and give its name, or None if there is no desktop."""
    on_wayland = os.environ.get("WAYLAND_DISPLAY")
    if sys.platform == "linux" and not on_wayland:
        if not os.environ.get("DISPLAY"):
            return None
        os.environ.setdefault("SDL_VIDEODRIVER", "x11")
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")  # OpenGL would only add a copy
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    import pygame

    try:
        pygame.display.init()
    except pygame.error:
        return None
    if (driver := pygame.display.get_driver()).lower() in _NO_DESKTOP:
        pygame.display.quit()
        return None
    return driver


class Window:
    """Call `start_display` first."""

    def __init__(self) -> None:
        import pygame

        self._pygame = pygame
        pygame.font.init()
        pygame.display.set_allow_screensaver(True)
        self._font = pygame.font.Font(None, 24)
        self._window = pygame.Window("salstream", _FIRST_SIZE, resizable=True)
        self._window.minimum_size = 160, 90
        self._shown: tuple[Picture | None, bool, Captions] | None = None
        self._fitted = False

    def keys(self) -> Iterator[str]:
        """The keys pressed since the last call. Closing the window counts as `escape`."""
        pygame = self._pygame
        for event in pygame.event.get():
            if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                yield "escape"
            elif event.type == pygame.KEYDOWN:
                # A shortcut meant for another program must not change the view.
                if not event.mod & (pygame.KMOD_CTRL | pygame.KMOD_ALT | pygame.KMOD_GUI):
                    typed = event.unicode.strip().lower()
                    yield typed if typed.isalnum() or typed == "?" else pygame.key.name(event.key)
            elif event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED):
                self._shown = None

    def show(self, picture: Picture | None, mirrored: bool, captions: Captions) -> None:
        """Draw, unless all is as it was."""
        if self._shown == (picture, mirrored, captions):
            return
        self._shown = picture, mirrored, captions
        if picture is not None and not self._fitted:
            self._fitted = True
            desktop = self._pygame.display.get_desktop_sizes()[0]
            room = [min(side * _MOST_OF_DESKTOP, 1280) for side in desktop]
            self._window.size = _fitted(picture.display_size, room)
            self._window.position = self._pygame.WINDOWPOS_CENTERED  # or it may overhang the screen
        if self._window.title != captions.title:
            self._window.title = captions.title
        screen = self._window.get_surface()
        screen.fill(0)
        if picture is not None:
            self._draw_picture(screen, picture, mirrored)
        self._draw_captions(screen, captions)
        self._window.flip()

    def close(self) -> None:
        self._window.destroy()
        self._pygame.display.quit()

    def _draw_picture(self, screen: Surface, picture: Picture, mirrored: bool) -> None:
        size = _fitted(picture.display_size, screen.size)
        quick = Interpolation.BILINEAR
        pixels = convert(picture.av, picture.colour, "bgra", FULL_RGB, size, quick).to_ndarray()
        packed = cv2.flip(pixels, 1) if mirrored else pixels.copy()
        image = self._pygame.image.frombuffer(packed.data, size, "BGRA")
        image.set_alpha(None)  # a plain copy, with no blending
        screen.blit(image, image.get_rect(center=screen.get_rect().center))

    def _draw_captions(self, screen: Surface, captions: Captions) -> None:
        left = 10
        for badge in captions.badges:
            plate = self._plate(self._text(badge), _RED if badge == "REC" else _PLATE)
            left = screen.blit(plate, (left, 10)).right + 6
        if captions.message:
            plate = self._plate(self._text(captions.message, wrap=screen.width - 40), _PLATE)
            screen.blit(plate, plate.get_rect(bottomleft=(10, screen.height - 10)))
        if captions.keys:
            keys, meanings = ("\n".join(column) for column in zip(*captions.keys, strict=True))
            first, second = self._text(keys, _YELLOW), self._text(meanings)
            size = first.width + 20 + second.width, first.height
            both = self._pygame.Surface(size, self._pygame.SRCALPHA)
            both.blits([(first, (0, 0)), (second, (first.width + 20, 0))])
            plate = self._plate(both, _PLATE)
            screen.blit(plate, plate.get_rect(center=screen.get_rect().center))

    def _text(self, text: str, colour: tuple[int, ...] = _WHITE, wrap: int = 0) -> Surface:
        return self._font.render(text.encode(errors="replace").decode(), True, colour, None, wrap)

    def _plate(self, content: Surface, colour: tuple[int, ...]) -> Surface:
        plate = self._pygame.Surface(content.get_rect().inflate(18, 12).size, self._pygame.SRCALPHA)
        self._pygame.draw.rect(plate, colour, plate.get_rect(), border_radius=6)
        plate.blit(content, (9, 6))
        return plate


def _fitted(size: tuple[int, int], room: Sequence[float]) -> tuple[int, int]:
    scale = min(room[0] / size[0], room[1] / size[1])
    return max(2, round(size[0] * scale)), max(2, round(size[1] * scale))
