"""A blend: its members are fitted as any strategy is, and their weights on rows that they have not seen."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy import optimize, special

from rowcast.models.arrays import Floats
from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Outputs
from rowcast.models.tables.labelled import Labelled
from rowcast.training.fitters.base import Fitter
from rowcast.training.fitters.bent_network import BentNetworkFitter
from rowcast.training.fitters.linear import LinearFitter
from rowcast.training.fitters.network import NetworkFitter
from rowcast.training.fitters.trees import TreesFitter

Member = Annotated[LinearFitter | NetworkFitter | BentNetworkFitter | TreesFitter, Field(discriminator="kind")]

_SHARED_PARTS = ("inputs", "words")
_EVENING_ROWS = 10  # The pull towards equal weights is worth about so many rows.
_EVENING_IN_TIME = 1.0  # A few periods tell little of which member will do best in the next, however many their rows.
_LEAST_GAIN = 0.003  # A member that lowers the RMSE or the log loss by a smaller share is not worth its time.
_LEAST_MINOR_GAIN = 0.008  # One of minor weight must do more, since it adds little steadiness either.
_MINOR_WEIGHT = 0.15
_MOST_ROWS = 20_000


class BlendFitter(Fitter):
    kind: Literal["blend"]
    members: dict[Annotated[str, Field(pattern="^[a-z0-9-]{1,63}$")], Member] = Field(
        default={
            "trees": TreesFitter(kind="trees"),
            "nn": BentNetworkFitter(kind="bent-network"),
            "additive": LinearFitter(kind="linear", bends=12),
        },
        min_length=1,
    )

    def weigh(self, outputs: Mapping[str, Outputs], actual: Labelled, is_forward: bool) -> dict[str, float]:
        """The weights of the members that are worth having, from their outputs for rows that they had not seen."""
        rows = slice(None, None, len(actual) // _MOST_ROWS + 1)
        scores = {name: _scores(outputs[name])[rows] for name in self.members}
        pull = _EVENING_ROWS / len(actual[rows]) + (_EVENING_IN_TIME if is_forward else 0)
        weights, least_loss = _best_weights(scores, actual[rows], pull)
        while len(weights) > 1:
            weakest = min(weights, key=weights.__getitem__)
            is_minor = weights[weakest] < _MINOR_WEIGHT
            if is_forward and not is_minor:
                break
            others = {name: scores[name] for name in weights if name != weakest}
            fewer_weights, loss = _best_weights(others, actual[rows], pull)
            least_gain = _LEAST_MINOR_GAIN if is_minor else _LEAST_GAIN
            if loss > least_loss * (1 + least_gain):
                break
            weights = fewer_weights
        return weights

    def combine(self, members: Mapping[str, Part], weights: dict[str, float]) -> Part:
        """Members that were fitted on the same rows encode them alike, so the blend holds their encoders once."""
        chosen = {name: members[name] for name in weights}
        if sum(part.kind == "linear" and "words" in part.parts for part in chosen.values()) > 1:
            raise RecipeError("For a table with text, a blend may have only one linear member.")
        parts: dict[str, Part] = {}
        # A linear member comes last, since its words hold its own weights as well.
        for name, part in sorted(chosen.items(), key=lambda member: member[1].kind == "linear"):
            own = {role: held for role, held in part.parts.items() if role not in _SHARED_PARTS}
            parts |= {role: held for role, held in part.parts.items() if role in _SHARED_PARTS}
            parts[f"member-{name}"] = replace(part, parts=own)
        return Part(self.kind, data={"weights": weights}, parts=parts)


def _scores(outputs: Outputs) -> Floats:
    """Log probabilities differ from logits by a number for each row, which changes no probability."""
    scores: Floats = outputs["value"] if "value" in outputs else np.log(np.maximum(outputs["probabilities"], 1e-300))
    return scores


def _best_weights(scores: Mapping[str, Floats], actual: Labelled, pull: float) -> tuple[dict[str, float], float]:
    """The weights, and the RMSE or log loss with them.

    None is negative. For a number they add up to 1; for classes their sum also tunes how sure the blend is.
    """
    stacked = np.stack(list(scores.values()), axis=-1)
    even = np.full(len(scores), 1 / len(scores))
    constraints = []
    if actual.values is not None:
        errors = stacked - actual.values[:, None]
        products = errors.T @ errors / len(actual)
        mse_if_even = max(even @ products @ even, 1e-300)
        products /= mse_if_even
        constraints.append({"type": "eq", "fun": lambda weights: weights.sum() - 1})

        def loss(weights: Floats) -> tuple[float, Floats]:
            return float(weights @ products @ weights), 2 * products @ weights
    else:
        of_actual = stacked[np.arange(len(actual)), actual.classes].mean(axis=0)

        def loss(weights: Floats) -> tuple[float, Floats]:
            logits = stacked @ weights
            expected = np.einsum("rc,rcm->m", special.softmax(logits, axis=1), stacked) / len(actual)
            return special.logsumexp(logits, axis=1).mean() - of_actual @ weights, expected - of_actual

    def pulled(weights: Floats) -> tuple[float, Floats]:
        value, slope = loss(weights)
        return value + pull * np.sum((weights - even) ** 2) / 2, slope + pull * (weights - even)

    bounds = [(0, 3)] * len(even)
    found = optimize.minimize(pulled, even, jac=True, method="SLSQP", bounds=bounds, constraints=constraints, tol=1e-9)
    weights = found.x.clip(min=0) if found.success else even
    least, _ = loss(weights)
    if actual.values is not None:
        weights /= weights.sum()
        least = math.sqrt(max(least, 0) * mse_if_even)
    return dict(zip(scores, weights.tolist(), strict=True)), least
