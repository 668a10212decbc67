"""A version's report: one self-contained page to judge the model from."""

from html import escape

from training.train import Training


def render(training: Training) -> str:
    return f"<!doctype html><title>{escape(training.model.name)}</title><p>{escape(training.model.manifest.scoring)}"
