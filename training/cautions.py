"""What a person must know before they act on a version's scores."""

from collections.abc import Iterator

import numpy as np

from rowcast.models.model import Model
from rowcast.models.notes import listed
from rowcast.models.predictors.base import Outputs
from rowcast.models.ranking import Ranking
from rowcast.models.tables.labelled import Labelled
from rowcast.training.influence import influence, sample
from rowcast.training.leaks import is_nearly_perfect

_TOO_GOOD_R2 = 0.998
_MOST_OF_THE_INFLUENCE = 0.8
_RARE_SHARE = 0.2
_CLEARLY_WORSE = 1.15


def of_scores(model: Model, outputs: Outputs, held_out: Labelled) -> Iterator[str]:
    """`outputs` are the default strategy's."""
    if _is_too_good(model, outputs, held_out):
        shares = influence(model, sample(held_out))
        ranked = np.argsort(-shares, kind="stable")
        count = np.searchsorted(np.cumsum(shares[ranked]), _MOST_OF_THE_INFLUENCE) + 1
        names = listed([model.names[index] for index in ranked[:count]])
        advice = f"If any of that is known only once {model.target.name} is, leave it out with --drop COL."
        if model.manifest.is_imported:
            advice = "Check that the model has not learnt from these rows."
        yield f"This score may be too good to be true. It comes from {names}. {advice}"
    if model.decision and held_out.classes is not None and "probabilities" in outputs:
        positive, threshold = model.decision
        is_positive = held_out.classes == positive
        if 0 < is_positive.mean() < _RARE_SHARE:
            ranking = Ranking(outputs["probabilities"][:, positive], is_positive)
            balanced = ranking.balanced_threshold()
            yield (
                f"Only {is_positive.mean():.1%} of the rows are {model.target.classes[positive]!r}, so accuracy says "
                f"little. {_at(ranking, threshold)} {_at(ranking, balanced) if balanced != threshold else ''} "
                "Choose with --threshold P, or threshold=P in a request; the report has a table."
            ).replace("  ", " ")


def _is_too_good(model: Model, outputs: Outputs, held_out: Labelled) -> bool:
    if held_out.values is not None:
        return model.manifest.scores[model.strategy(None)].get("r2", 0) >= _TOO_GOOD_R2
    classes = np.asarray(held_out.classes)
    return is_nearly_perfect(int((outputs["class"] != classes).sum()), classes)


def _at(ranking: Ranking, threshold: float) -> str:
    _, precision, recall = ranking.at(threshold)
    if precision is None:
        return f"A threshold of {threshold:g} finds none of them."
    return f"A threshold of {threshold:g} finds {recall:.0%} of them, and {precision:.0%} of its alarms are right."


def of_time(heading: str, measure: str, stated: tuple[float, float], forward: tuple[float, float]) -> Iterator[str]:
    """Each pair is a score by the measure and its margin: as the version states it, and on the latest rows."""
    losses = [1 - score if measure == "accuracy" else score for score, _ in (stated, forward)]
    if losses[1] > _CLEARLY_WORSE * losses[0] and losses[1] - losses[0] > np.hypot(stated[1], forward[1]):
        yield (
            f"On the latest fifth of the rows by {heading!r}, predicted from the earlier ones, {measure} is "
            f"{forward[0]:,.4g}, and not the {stated[0]:,.4g} that is stated. If you will predict later rows, expect "
            f"that, and train with --time {heading!r}."
        )
