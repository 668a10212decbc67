"""Whether programs that call one version would keep working with another."""

from rowcast.models.columns.checks import bounds
from rowcast.models.columns.column import Feature
from rowcast.models.manifest import Manifest


def breaking_changes(live: Manifest, candidate: Manifest) -> list[str]:
    """Each way in which the candidate would fail a call that the live version answers, as part of a sentence."""
    old = {feature.name: feature for feature in live.features}
    new = {feature.name: feature for feature in candidate.features}
    changes = [f"it requires the new feature {name}" for name in new if name not in old]

    # Tensors give features by position, so their order matters. A dropped feature is no such change: named
    # rows keep working, and a tensor of the old width gets a clear error.
    shared = [name for name in new if name in old]
    if shared != [name for name in old if name in new]:
        changes.append(f"its feature order is different: {', '.join(new)}")

    for strategy in live.strategies:
        if strategy not in candidate.strategies:
            changes.append(f"it lacks the strategy {strategy}")

    for name in shared:
        if change := _feature_change(old[name], new[name]):
            changes.append(change)

    target = candidate.target
    if target.name != live.target.name or target.kind != live.target.kind:
        changes.append(f"it predicts the {target.kind} {target.name} instead")
    return changes


def _feature_change(old: Feature, new: Feature) -> str | None:
    if new.kind != old.kind:
        return f"{new.name} is a {new.kind}, not a {old.kind}"
    if old.optional and not new.optional:
        return f"{new.name} can no longer be blank"
    if _is_narrower(old, new):
        return f"{new.name} must now be {new.type.allowed()}"
    return None


def _is_narrower(old: Feature, new: Feature) -> bool:
    if new.choices:
        return not old.choices or not set(old.choices) <= set(new.choices)
    old_low, old_high = bounds(old)
    new_low, new_high = bounds(new)
    return new_low > old_low or new_high < old_high
