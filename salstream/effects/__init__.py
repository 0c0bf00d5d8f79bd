"""What a map does to a frame: views, reframing and bit allocation."""
