"""Measures how far some rows are from those that a version was trained on."""
