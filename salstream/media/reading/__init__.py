"""Files as frames. `files.open_source` opens any of them."""
