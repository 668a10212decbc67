"""Whether programs that call one version would keep working with another."""

from rowcast.models.columns.checks import bounds
from rowcast.models.columns.column import Feature
from rowcast.models.manifest import Manifest


def breaking_changes(live: Manifest, candidate: Manifest) -> list[str]:
    old = {feature.name: feature for feature in live.features}
    new = {feature.name: feature for feature in candidate.features}
    changes = [f"it requires the new feature {name}" for name in new if name not in old]
    # Tensors give features by position. One that is dropped leaves named rows working, and is a clear error.
    if [name for name in old if name in new] != [name for name in new if name in old]:
        changes.append(f"its feature order is different: {', '.join(new)}")
    changes += [f"it lacks the strategy {name}" for name in live.strategies if name not in candidate.strategies]
    for name in filter(old.__contains__, new):
        if new[name].kind != old[name].kind:
            changes.append(f"{name} is a {new[name].kind}, not a {old[name].kind}")
        elif old[name].optional and not new[name].optional:
            changes.append(f"{name} can no longer be blank")
        elif _narrower(old[name], new[name]):
            changes.append(f"{name} must now be {new[name].allowed()}")
    if (candidate.target.name, candidate.target.kind) != (live.target.name, live.target.kind):
        changes.append(f"it predicts the {candidate.target.kind} {candidate.target.name} instead")
    return changes


def _narrower(old: Feature, new: Feature) -> bool:
    if new.choices:
        return not old.choices or not set(old.choices) <= set(new.choices)
    (old_low, old_high), (new_low, new_high) = bounds(old), bounds(new)
    return new_low > old_low or new_high < old_high
