"""Typer commands and Rich displays. They parse and show; the library does the work."""
