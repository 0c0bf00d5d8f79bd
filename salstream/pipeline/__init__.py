"""The frame loop, its threads and timings, and the jobs built on it."""
