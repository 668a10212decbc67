import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.names import beside, name_columns, snake_case


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("model year", "model_year"),
        ("SalePrice", "sale_price"),
        ("MSSubClass", "ms_sub_class"),
        ("PassengerID", "passenger_id"),
        ("pH", "ph"),
        ("2nd floor", "2nd_floor"),
        ("Größe (m²)", "größe_m2"),
        ("Cafe\u0301", "café"),
        ("कीमत रुपये", "कीमत_रुपये"),
        ("<b>価格</b>", "b_価格_b"),
    ],
)
def test_snake_case(heading, name):
    assert snake_case(heading) == name


@pytest.mark.parametrize("key", ["SEPAL_LENGTH", "SepalLengthCm", "Sepal.Length", "sepal length (cm)"])
def test_spellings_match(key):
    assert Matcher([Column(name="sepal_length", aliases=["sepal_length_cm"])]).match(["Id", key]) == ([1], [])


def test_an_exact_name_wins_and_two_inexact_ones_are_an_error():
    matcher = Matcher([Column(name="crim")])
    assert matcher.match(["CRIM", "crim", "Crim"]) == ([1], [])
    assert matcher.match(["CRIM", "Crim"])[1][0].message == "Both 'CRIM' and 'Crim' match it; keep one."


def test_a_typo_is_offered_only_for_the_name_that_it_is_nearest():
    _, problems = Matcher([Column(name="sepal_length"), Column(name="petal_length")]).match(["sepal_lenght"])
    assert ["sepal_lenght" in problem.message for problem in problems] == [True, False]


def test_colliding_headings_are_numbered_and_match_only_exactly():
    columns = name_columns(["margin %", "margin $", "margin 1"])
    assert [column.name for column in columns] == ["margin_2", "margin_3", "margin_1"]
    assert Matcher(columns).match(["margin_3", "Margin-1", "margin %"]) == ([2, 0, 1], [])
    assert Matcher(columns).match(["margin", "MARGIN_2"])[0] == [-1, -1, -1]


HEADINGS = st.text("aAbB1 _%İßé\u0301²", min_size=1, max_size=5) | st.text(min_size=1, max_size=8)


@given(st.lists(HEADINGS, min_size=1, max_size=8, unique=True))
def test_any_header_gets_stable_names_that_find_their_own_columns(header):
    columns = name_columns(header)
    names, in_order = [column.name for column in columns], (list(range(len(header))), [])
    assert [snake_case(name) for name in names] == names
    assert Matcher(columns).match(header) == Matcher(columns).match(names) == in_order


def test_columns_of_one_name_are_numbered_beside_an_answer():
    named = beside([("input_a_3", -1), *(("a", index) for index in range(5000))], taken=["a"])
    assert list(named)[:4] == ["input_a_3", "input_a", "input_a_2", "input_a_4"]
    assert list(named.values()) == list(range(-1, 5000))
