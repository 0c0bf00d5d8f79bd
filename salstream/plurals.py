"""Counts in messages."""


def counted(number: int, noun: str) -> str:
    """Such as "1 file" or "1,200 files"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
