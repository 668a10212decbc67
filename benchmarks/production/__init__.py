"""Checks that a server stays dull under promotion, overload, shutdown and time. Each yields its figures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str
    target: str
    passed: bool
