import gzip
import json
import zlib

import pytest

from rowcast.app.engine.tally import Tally
from rowcast.app.http.dialects import NATIVE
from rowcast.app.http.query import Query
from rowcast.app.settings import Settings
from rowcast.models.errors import TooLargeError
from rowcast.models.model import Model
from rowcast.models.store.store import Store
from tests.app.formats.bodies import ENCODERS, JSON, post, problems_of, rows_of
from tests.processes import serving
from tests.samples import FLAT, FLOWER, HOUSE

GOOD = json.dumps(FLOWER)
LIMIT = 50_000


@pytest.mark.parametrize(
    "value",
    [
        *("NaN", "Infinity", "-Infinity", "1e999", "1e308", "2e15", "9" * 400, "null", "true", "0", "-1", "[1]", "{}"),
        *('""', '"nan"', '"inf"', '"1_0"', '"0x10"', '"1,500"', '"secret"', '"\\ud800"', '"\u0663"'),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_value_is_named_by_row_and_feature(server, value):
    bad = GOOD.replace("1.4", value)
    for body, place in [(bad, []), (f"[{GOOD},{bad},{GOOD}]", [1])]:
        (problem,) = problems_of(post(server, "iris-price", body))
        assert problem["loc"] == ["body", *place, "petal_length"]
        assert "Must be a number" in problem["msg"] and "secret" not in problem["msg"]


@pytest.mark.parametrize(
    ("model", "row", "feature", "allowed"),
    [
        ("house-price", HOUSE | {"chas": 0.5}, "chas", "0 or 1"),
        ("house-price", HOUSE | {"crim": -0.1}, "crim", "at least 0"),
        ("rent", FLAT | {"2nd_floor": 2}, "2nd_floor", "true or false"),
        ("house-price", HOUSE | {"crim": None}, "crim", "cannot be blank"),
        ("rent", FLAT | {"age": float("nan")}, "age", "a number"),
        ("rent", {"age": 1, "2nd_floor": 1, "district": "Nord"}, "area", "Required"),
        ("iris-price", json.loads(GOOD.replace("sepal_width", "sepal_widht")), "sepal_width", "'sepal_widht' meant"),
        ("iris-price", json.loads(GOOD.replace("sepal_w", "SepalW")) | {"sepal.width": 1}, "sepal_width", "keep one"),
    ],
)
def test_a_refusal_says_what_is_allowed(server, model, row, feature, allowed):
    (problem,) = problems_of(post(server, model, json.dumps(row)))
    assert problem["loc"] == ["body", feature] and allowed in problem["msg"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"", "not valid JSON"),
        (GOOD[:-9].encode(), "not valid JSON"),
        (f"[{GOOD},\n secret]".encode(), "line 2, column 2"),
        (f"{GOOD}\n{GOOD}".encode(), "Extra data at line 2"),
        (GOOD[:-1].encode() + b',"secret":"\xff"}', "not UTF-8"),
        (GOOD[:-1].encode() + b',"secret":"\xed\xa0\x80"}', "not UTF-8"),
        (b"[" * 500_000, "nested too deeply"),
        (GOOD[:-1].encode() + b',"secret":' + b"[" * 500_000 + b"]" * 500_000 + b"}", "nested too deeply"),
        (GOOD.replace("1.4", "1" * 5000).encode(), "too many digits"),
        (b'{"secret":[' + b"1," * 2**20 + b"1]}", "Send flat rows"),
        (b"sepal_length,sepal_width\n1,2", "Content-Type: text/csv"),
        (b'"secret"', "must be an object"),
        (b"null", "must be an object"),
        (b"[[5.1,3.5,1.4,0.2]]", "must be an object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_body_is_explained_and_not_echoed(server, body, reason):
    response = post(server, "iris-price", body)
    assert reason in problems_of(response)[0]["msg"] and "secret" not in response.text


def test_problems_come_in_row_order_and_stop_at_twenty(server):
    rows = [FLOWER, FLOWER | {"petal_width": -1}, 7, *[FLOWER | {"sepal_width": "x"}] * 1000]
    problems = problems_of(server.http.post("/predict/iris-price", json=rows))
    assert [problem["loc"][1] for problem in problems] == list(range(1, 21))


@pytest.mark.parametrize(
    ("query", "name", "advice"),
    [
        ("stratgy=nn", "stratgy", "Did you mean 'strategy'?"),
        ("strategy=hybird", "strategy", "hybrid, rule, nn. Did you mean 'hybrid'?"),
        ("strategy=nn&strategy=rule", "strategy", "once"),
        ("version=latest", "version", "number"),
        ("explain=maybe", "explain", "true or false"),
        ("keep=sepal_length&keep=SepalLength", "keep", "named twice"),
    ],
)
def test_a_bad_query_says_what_to_change(server, query, name, advice):
    (problem,) = problems_of(post(server, f"iris-price?{query}", GOOD))
    assert problem["loc"] == ["query", name] and advice in problem["msg"]


@pytest.mark.parametrize(
    ("path", "listed"),
    [("iris", "iris-price, iris-species"), ("%ff%00", "house-price"), ("iris-price?version=9", "1, 2")],
)
def test_an_unknown_model_or_version_lists_those_there_are(server, path, listed):
    response = post(server, path, GOOD)
    assert response.status_code == 404 and listed in response.json()["detail"]


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("gzip", b"{}"),
        ("gzip", gzip.compress(b"[]")[:-3]),
        ("deflate", zlib.compress(b"[]") + b"x"),
        ("gzip", gzip.compress(b"[]") + b"x"),
    ],
    ids=["plain", "cut", "trailing", "no member"],
)
def test_bad_compression_is_refused(server, encoding, body):
    response = server.http.post("/predict/iris-price", content=body, headers={"Content-Encoding": encoding})
    assert "Content-Encoding" in problems_of(response)[0]["msg"]


@pytest.mark.parametrize("path", ["/predict/iris-price", "/v2/models/iris-price/infer"])
@pytest.mark.parametrize("encoding", ["br", "zstd", "gzip, gzip"])
def test_an_unknown_encoding_gets_415_and_the_known_ones(server, path, encoding):
    response = server.http.post(path, content=b"[]", headers={"Content-Encoding": encoding})
    assert (response.status_code, response.headers["accept-encoding"]) == (415, "gzip, deflate")


@pytest.mark.parametrize("encoding", ["gzip", "X-GZIP", "identity, gzip"])
def test_a_gzip_body_may_have_several_members(server, encoding):
    body = gzip.compress(f"[{GOOD},".encode()) + gzip.compress(b"") + gzip.compress(f"{GOOD}]".encode())
    assert (
        len(rows_of(server.http.post("/predict/iris-price", content=body, headers={"Content-Encoding": encoding}))) == 2
    )


def test_the_members_of_a_gzip_body_share_one_limit(server):
    body = gzip.compress(b" " * 2**20) * 33
    assert (
        server.http.post("/predict/iris-price", content=body, headers={"Content-Encoding": "gzip"}).status_code == 413
    )


@pytest.fixture(scope="module")
def limited(store):
    with serving(store, max_body_bytes=LIMIT, max_rows=30, max_explain_rows=5) as running:
        yield running


def send(server, path, body, how, sent=JSON):
    content = {"length": body, "chunks": iter([body[:9], body[9:]]), "gzip": gzip.compress(body)}
    headers = {"Content-Type": sent} | ({"Content-Encoding": how} if how in ("gzip", "deflate") else {})
    return server.http.post(f"/predict/{path}", content=content.get(how, zlib.compress(body)), headers=headers)


def assert_too_large(response, *words):
    assert response.status_code == 413 and all(word in response.json()["detail"] for word in words), response.text


@pytest.mark.parametrize("how", ["length", "chunks", "gzip", "deflate"])
def test_the_size_limit_is_exact(limited, how):
    assert send(limited, "iris-price", GOOD.encode().ljust(LIMIT), how).status_code == 200
    response = send(limited, "iris-price", GOOD.encode().ljust(LIMIT + 1), how)
    assert_too_large(response, "50,000 bytes", "ROWCAST_MAX_BODY_BYTES")


@pytest.mark.parametrize("how", ["length", "chunks", "gzip"])
@pytest.mark.parametrize("sent", ENCODERS)
@pytest.mark.parametrize(
    ("query", "limit", "setting"),
    [("", 30, "MAX_ROWS"), ("keep=petal_width", 30, "MAX_ROWS"), ("explain=true", 5, "MAX_EXPLAIN_ROWS")],
)
def test_the_row_limits_are_exact(limited, how, sent, query, limit, setting):
    most, more = (ENCODERS[sent]([FLOWER] * count) for count in (limit, limit + 1))
    assert len(rows_of(send(limited, f"iris-price?{query}", most, how, sent))) == limit
    assert_too_large(send(limited, f"iris-price?{query}", more, how, sent), f"{limit} rows", f"ROWCAST_{setting}")


def test_a_model_with_wide_answers_takes_fewer_rows(store):
    model = Store(store).load("grade")
    target = model.target.model_copy(update={"categories": tuple(letter * 1300 for letter in "abc")})
    wide = Model("wide", 1, model.manifest.model_copy(update={"target": target}), model.parts)
    reader = NATIVE.plan(wide, Query(), {}, Settings(max_rows=100), Tally()).reader
    assert reader.read(json.dumps([FLAT] * 25).encode()).count == 25
    with pytest.raises(TooLargeError, match="at most 25 rows"):
        reader.read(json.dumps([FLAT] * 26).encode())


def test_a_model_that_is_costly_to_explain_takes_fewer_rows_and_leaves_the_event_loop(store):
    model = Store(store).load("house-price")
    model.predictors["nn"].cost = 3_500_000  # With 312 predictions a row, eleven times the work that is allowed.
    plan = NATIVE.plan(model, Query("nn", explain=True), {}, Settings(), Tally())
    assert plan.for_rows(plan.reader.read(json.dumps([HOUSE] * 91).encode())) is plan
    assert plan.loop_rows == 0
    with pytest.raises(TooLargeError, match=r"at most 91 rows \(ROWCAST_MAX_EXPLAIN_ROWS"):
        plan.for_rows(plan.reader.read(json.dumps([HOUSE] * 92).encode()))


def test_the_default_limits(server):
    assert_too_large(send(server, "iris-price", bytes(32 * 2**20 + 1), "gzip"), "32 MiB")
    assert_too_large(post(server, "iris-price", f"[{','.join([GOOD] * 250_001)}]"), "250,000 rows")
    assert_too_large(server.http.post("/predict/iris-price?explain=true", json=[FLOWER] * 1001), "1,000 rows")
