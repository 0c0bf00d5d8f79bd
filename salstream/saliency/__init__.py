"""Arrays in, maps out: superpixels, seeds, BIP, GWB and the state between frames."""
