"""Fits the encoders of `rowcast.models.encoders`, each in the module of the same name."""
