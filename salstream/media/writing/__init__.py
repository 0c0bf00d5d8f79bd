"""Pictures as files, with what the source held besides. `writers.open_writer` picks the writer."""
