"""Spending fewer bits on the background: by quantiser offsets, or by a filter."""
