"""Readers that turn bodies into rows, and writers that turn answers into bodies."""
