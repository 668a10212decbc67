"""Turns a recipe and a table into a model."""
