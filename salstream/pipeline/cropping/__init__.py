"""The `crop` job: a video or a still, reframed around its subject."""

from salstream.pipeline.cropping.job import CropReport, crop

__all__ = ["CropReport", "crop"]
