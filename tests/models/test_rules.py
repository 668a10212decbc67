import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowcast.models.columns.column import Feature
from rowcast.models.device import CPU, torch_device
from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context
from rowcast.models.predictors.rules import Rules

SEEN = {"low": 0, "high": 1, "typical": 0}
FEATURES = (
    Feature(name="a", **SEEN),
    Feature(name="class", **SEEN),
    Feature(name="2nd_colour", kind="category", categories=["red", "black or white"], **SEEN),
)
OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
OPERATORS |= {"==": operator.eq, "!=": operator.ne}


def table(*whens, then="yes", device=CPU):
    rules = {
        "rules": [{"when": when, "then": then} for when in whens],
        "centroid_features": ["a"],
        "centroids": {"yes": [2], "no": [0]},
        "whitening": [[1]],
    }
    return Rules(Part("rules", data=rules), Context(FEATURES, ("no", "yes"), device))


VALUES = st.sampled_from([-1, 0, 1.6, 2])
CONDITION = st.tuples(st.integers(0, 1), st.sampled_from(list(OPERATORS)), VALUES)
RULE = st.lists(st.lists(CONDITION, min_size=1, max_size=3), min_size=1, max_size=3)


@given(st.lists(RULE, max_size=4), VALUES, VALUES, st.sampled_from([np.float32, np.float64]))
def test_the_first_rule_that_holds_fires_even_for_fp32(rules, a, b, sent_as):
    whens = [
        " or ".join(" and ".join(f"{FEATURES[i].name} {op} {value}" for i, op, value in clause) for clause in rule)
        for rule in rules
    ]
    holds = [any(all(OPERATORS[op]((a, b)[i], value) for i, op, value in clause) for clause in rule) for rule in rules]
    x = np.array([[a, b, 0]], sent_as).astype(np.float64)
    assert table(*whens).predict(x)["rule"].tolist() == [[*holds, True].index(True)]


def test_categories_are_compared_by_name():
    x = np.array([[0, 0, 0.0], [0, 0, 1], [0, 0, -1]])
    assert table("2nd_colour == 'black or white'", "2nd_colour!=red").predict(x)["rule"].tolist() == [2, 0, 1]


@pytest.mark.parametrize("device", [CPU, torch_device("cpu")])
def test_a_tie_between_centroids_goes_to_the_first_class(device):
    x = device.put(np.array([[1, 0, 0], [1.01, 0, 0]]))
    assert table(device=device).predict(x)["class"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ("clas > 1", "Did you mean 'class'"),
        ("a > big", "a cannot be big"),
        ("a > nan", "a cannot be nan"),
        ("2nd_colour > red", "== or !="),
        ("2nd_colour == blue", "cannot be blue"),
        ("a > 1 and", "Cannot read"),
        ("0 < a < 1", "Cannot read"),
        ("__import__('os')", "Cannot read"),
        ("", "Cannot read"),
    ],
)
def test_a_wrong_rule_is_explained(when, message):
    with pytest.raises(RecipeError, match=message):
        table(when)


def test_a_rule_must_name_a_class():
    with pytest.raises(RecipeError, match="Did you mean 'yes'"):
        table("a > 1", then="Yes")


WORDS = ["a", "class", "2nd_colour", " ", " ", "<", "=", "==", ">", "1", "e99", "-", "'", '"', " or ", " and ", "\n"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=12).map("".join))
def test_any_text_is_a_rule_or_is_refused(when):
    try:
        assert table(when).predict(np.zeros((1, 3)))["rule"].tolist() in ([0], [1])
    except RecipeError as error:
        assert repr(when) in str(error)
