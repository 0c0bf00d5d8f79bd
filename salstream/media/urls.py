"""Stream addresses, and how to speak of one without giving its password away."""

import re
from urllib.parse import urlsplit

from salstream.errors import UsageError

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "srt", "tcp", "udp")

_URL = re.compile(r"\s*([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
# One slash will do, because that is how a path spells a URL.
_QUOTED_URL = re.compile(r"\b([a-z][a-z0-9+.-]+:/+)(\S+)", re.IGNORECASE)
_SECRET_FIELD = re.compile(r"((?:pass|pw|token|key|secret|auth)\w*=)[^&']*", re.IGNORECASE)


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def checked_url(text: str) -> str:
    """The URL as FFmpeg wants it. No message quotes any part that could be a password."""
    scheme, _, rest = text.strip().partition("://")
    if scheme.lower() not in SCHEMES:
        raise UsageError(f"cannot read {scheme} URLs: use one of {', '.join(SCHEMES)}")
    url = f"{scheme.lower()}://{rest}"
    try:
        parts = urlsplit(url)
        valid = parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(
            "the URL has no valid host and port: in a password, write / ? # [ ] as "
            "%2F %3F %23 %5B %5D"
        )
    return url


def public_name(url: str) -> str:
    """The scheme, host and port alone: cameras also take passwords in the path and the query."""
    parts = urlsplit(url)
    if url.count("@") > parts.netloc.count("@"):  # the "host" may be the start of a password
        return f"the {parts.scheme} stream"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def may_hold_password(text: str) -> bool:
    """Whether this could be a mistyped URL with a secret in it."""
    return bool(re.search(":.*@", text) or _SECRET_FIELD.search(text))


def without_secrets(message: str) -> str:
    """For a message that may quote a URL which was given where none belongs."""

    def masked(url: re.Match[str]) -> str:
        _, login, rest = url[2].rpartition("@")
        return url[1] + "***@" * bool(login) + _SECRET_FIELD.sub(r"\1***", rest)

    return _QUOTED_URL.sub(masked, message)


def quoted(text: str) -> str:
    return "that (a URL starts like rtsp://)" if may_hold_password(text) else f"'{text}'"
