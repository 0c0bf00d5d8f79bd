"""Stream addresses, and how to speak of one without giving its password away."""

import re
from urllib.parse import urlsplit

from salstream.errors import UsageError

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "srt", "tcp", "udp")

_URL = re.compile(r"\s*([a-z][a-z0-9+.-]+)://", re.IGNORECASE)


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
    return bool(re.search(r":.*@|(pass|pw|token|key|secret|auth)\w*=", text, re.IGNORECASE))


def quoted(text: str) -> str:
    return "that (a URL starts like rtsp://)" if may_hold_password(text) else f"'{text}'"
