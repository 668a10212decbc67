"""Whether programs that call one version would keep working, and keep their meaning, with another."""

from collections.abc import Iterable, Iterator

from rowcast.models.columns.category import category_key
from rowcast.models.columns.checks import bounds
from rowcast.models.columns.column import Column, Feature, Target
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.names import fold
from rowcast.models.columns.numerals import unit_key
from rowcast.models.manifest import Manifest, Strategy
from rowcast.models.notes import listed

# A category is rare unless it has both this share of the rows and this many of them. Rare ones come and go.
_COMMON_SHARE = 0.05
_COMMON_ROWS = 5


def breaking_changes(live: Manifest, candidate: Manifest) -> list[str]:
    """Each way in which the candidate would fail or misread a call that works today, as part of a sentence."""
    old = {feature.name: feature for feature in live.features}
    new = {feature.name: feature for feature in candidate.features}
    changes = [f"it requires the new feature {name}" for name in new if name not in old]

    # Tensors give features by position, so their order matters. A dropped feature is no such change: named
    # rows keep working, and a tensor of the old width gets a clear error.
    shared = [name for name in new if name in old]
    if shared != [name for name in old if name in new]:
        changes.append(f"its feature order is different: {', '.join(new)}")

    changes += _strategy_changes(live, candidate)
    matcher = Matcher(candidate.features)
    for name in shared:
        changes += _spelling_changes(old[name], new[name], matcher)
        changes += _value_changes(old[name], new[name])
    changes += _target_changes(live.target, candidate.target)
    # A caller's threshold, and the sign of each contribution, would come to mean the opposite.
    if live.positive and candidate.positive and live.positive != candidate.positive:
        changes.append(f"its positive class is {candidate.positive!r}, not {live.positive!r}")
    return changes


def lost_offers(live: Manifest, candidate: Manifest) -> list[str]:
    """What the candidate lacks that callers may never have used. A rollback may lose it, as may an import."""
    lost = [f"it lacks the strategy {name}" for name in live.strategies if name not in candidate.strategies]
    new = {feature.name: feature for feature in candidate.features}
    shared = [(old, new[old.name]) for old in live.features if old.name in new and new[old.name].kind == old.kind]
    if strict := [old.name for old, feature in shared if old.fillable and not (old.optional or feature.takes_blanks)]:
        lost.append(f"it refuses blanks in {listed(strict)}")
    for old, feature in shared:
        if (feature.whole and not old.whole) or (feature.type.is_coded and _is_narrower(old, feature)):
            lost.append(f"{old.name} must now be {feature.type.allowed()}")
        if old.may_be_omitted and feature.takes_blanks and not feature.may_be_omitted:
            lost.append(f"the key {old.name} can no longer be left out")
        if markers := [marker for marker in old.missing if marker not in feature.missing]:
            lost.append(f"{old.name} no longer takes {_some(markers)} for a blank")
        if old.format and old.format != feature.format:
            lost.append(f"{old.name} no longer takes dates as {old.format}")
    return lost


def _strategy_changes(live: Manifest, candidate: Manifest) -> Iterator[str]:
    for name, strategy in live.strategies.items():
        if lost := _extras(strategy) - _extras(candidate.strategies.get(name, strategy)):
            yield f"its strategy {name} no longer gives {' or '.join(sorted(lost))}"
    default = candidate.default_strategy
    if default != live.default_strategy:
        lost = _extras(live.strategies[live.default_strategy]) - _extras(candidate.strategies[default])
        if lost:
            yield f"its default strategy is {default}, which does not give {' or '.join(sorted(lost))}"


def _extras(strategy: Strategy) -> set[str]:
    """What its answers hold besides the target."""
    extras = set()
    if strategy.interval:
        extras.add("an interval")
    if "accuracy" in strategy.scores:
        extras.add("a class")
    if "log_loss" in strategy.scores:
        extras.add("probabilities")
    return extras


def _spelling_changes(old: Feature, new: Feature, matcher: Matcher) -> Iterator[str]:
    if new.exact and not old.exact:
        yield f"{new.name} must now be spelt exactly"
    for alias in old.aliases:
        found = [matcher.columns[index].name for index in matcher.claims([alias])]
        if found != [new.name]:
            yield f"{new.name} has lost the alias {alias!r}"


def _value_changes(old: Feature, new: Feature) -> Iterator[str]:
    if new.kind != old.kind:
        yield f"{new.name} is a {new.kind}, not a {old.kind}"
        return
    if old.optional and not new.takes_blanks:
        yield f"{new.name} can no longer be blank"
    if not new.type.is_coded and _is_narrower(old, new):
        yield f"{new.name} must now be {new.type.allowed()}"
    if new.type.is_coded and (lost := _missed_categories(old, new)):
        yield f"{new.name} has lost the categories {_some(lost)}"
    yield from _unit_changes(old, new)


def _is_narrower(old: Feature, new: Feature) -> bool:
    if new.choices:
        return not old.choices or not set(old.choices) <= set(new.choices)
    old_low, old_high = bounds(old)
    new_low, new_high = bounds(new)
    return new_low > old_low or new_high < old_high


def _missed_categories(old: Feature, new: Feature) -> list[str]:
    """The categories that the new version lacks, unless they are only rare ones that new data happens not to hold."""
    lost = _only_in(old, new)
    added = _only_in(new, old)
    if old.counts:
        rows = dict(zip(old.categories, old.counts, strict=True))
        if 2 * sum(rows[label] for label in lost) > sum(old.counts):
            return lost
        common = _common(old)
    else:
        # Format 1 tells only which category is the commonest. A common newcomer shows that another was renamed.
        if 2 * len(lost) > len(old.categories) or _common(new) & set(added):
            return lost
        common = {old.categories[int(old.typical)]}
    respellings = {fold(label) for label in added} - {""}
    return [label for label in lost if label in common or fold(label) in respellings]


def _only_in(one: Column, other: Column) -> list[str]:
    others = {category_key(label) for label in other.categories}
    return [label for label in one.categories if category_key(label) not in others]


def _common(feature: Feature) -> set[str]:
    fewest = max(_COMMON_ROWS, _COMMON_SHARE * sum(feature.counts))
    return {label for label, rows in zip(feature.categories, feature.counts, strict=False) if rows >= fewest}


def _target_changes(old: Target, new: Target) -> Iterator[str]:
    if new.name != old.name or new.kind != old.kind:
        yield f"it predicts the {new.kind} {new.name} instead"
        return
    yield from _unit_changes(old, new)
    if old.label and new.label and old.label.name != new.label.name:
        yield f"its class is called {new.label.name}, not {old.label.name}"
    # Callers compare an answer's class with the names that they know, so even a rare class matters.
    if lost := [label for label in old.classes if label not in new.classes]:
        yield f"it has lost the classes {_some(lost)}"
    if old.classes and (added := [label for label in new.classes if label not in old.classes]):
        yield f"it can answer with the new classes {_some(added)}"


def _unit_changes(old: Column, new: Column) -> Iterator[str]:
    if old.unit and new.unit and unit_key(old.unit) != unit_key(new.unit):
        yield f"{new.name} is in {new.unit}, not {old.unit}"


def _some(labels: Iterable[str]) -> str:
    return listed([repr(label[:40]) for label in labels])
