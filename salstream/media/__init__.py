"""Frames in and out: files, cameras, streams, colour, encoders and the window."""
