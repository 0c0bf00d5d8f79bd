"""Live frames in and out: cameras, streams and paced files; window, recorder and virtual camera."""
