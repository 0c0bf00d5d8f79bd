"""Metrics and labelled data sets."""
