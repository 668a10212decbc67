"""Versions on disk: their files, their formats, publishing and promotion."""
