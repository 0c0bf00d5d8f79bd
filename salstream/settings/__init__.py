"""Options as frozen dataclasses. Nothing heavy is imported here, so `--help` can use them."""
