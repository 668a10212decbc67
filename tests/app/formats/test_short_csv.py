"""A few rows under a known header take a short way, which must give just what a file's reader does."""

from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowcast.models.errors import InvalidInputError
from tests.app.formats.bodies import CSV, JSON, plan_for

HEADER = b"Id,Area,2nd floor,District,Age"
PLAIN = [b"1", b"70.5", b"yes", b"Nord", b"20"]
ODD = ["", " ", "NA", "1.234", '"1,234"', '"1,5"', " 7 ", "+5", "1e2", "1e99", "$5", "Süd", '"a\nb"', '"', "=x", "age"]
ODD += ["a,b", "a\rb", "\0", "no", "nan", "inf", "-0", "007", "\ufeff1", "1;2", "\x0b"]

changes = st.dictionaries(st.integers(0, 4), st.sampled_from([*map(str.encode, ODD), b"S\xfcd"]), max_size=2)
lines = changes.map(lambda change: b",".join(change.get(index, cell) for index, cell in enumerate(PLAIN)))
lines |= st.sampled_from([HEADER, HEADER.lower(), b"", b",,,,", b",".join(PLAIN)])


@pytest.mark.parametrize(("accept", "keep"), [(CSV, ()), (JSON, ("Id", "Area"))])
def test_both_ways_agree(store, accept, keep):
    plan = plan_for(store, "rent", CSV, accept, keep)
    reader = plan.reader
    plain = HEADER + b"\n" + b",".join(PLAIN)
    reader.read(plain)
    with patch.object(reader, "read_as_file", side_effect=AssertionError("a plain body took the long way")):
        reader.read(plain)

    def answered(read, body):
        rows = None
        try:
            rows = read(body)
            (output,) = plan.answer([rows])
        except InvalidInputError as error:
            problems = map(rows.places.placed, error.problems) if rows else error.problems
            return [(problem.message, problem.place, problem.line, problem.column) for problem in problems]
        return output

    @settings(max_examples=300)
    @given(st.lists(lines, max_size=3), st.sampled_from([b"\n", b"\r\n"]), st.booleans())
    def check(rows, ending, is_ended):
        body = HEADER + b"\n" + ending.join(rows) + ending * is_ended
        assert answered(reader.read, body) == answered(reader.read_as_file, body)

    check()


@pytest.mark.parametrize("name", [b"plain", b'"two\nlines"', b"=SUM(A1)"])
def test_a_batch_gives_each_caller_its_own_rows(store, name):
    plan = plan_for(store, "grade", CSV, keep=("Id",))
    bodies = [HEADER + b"".join(b"\n%s,%d,no,Nord,3" % (name, 30 * row) for row in range(count)) for count in (1, 3, 2)]
    plan.reader.read(bodies[0])
    requests = [plan.reader.read(body) for body in bodies]

    def without_numbers(output):
        return output.content.translate(None, b"0123456789e-")

    alone = [plan.answer([rows])[0] for rows in requests]
    assert list(map(without_numbers, plan.answer(requests))) == list(map(without_numbers, alone))
