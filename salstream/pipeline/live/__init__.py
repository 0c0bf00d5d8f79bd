"""The live job: a camera or a stream in; a window, a recording or a virtual camera out."""
