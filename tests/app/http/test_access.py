"""The key, CORS, the root path and the access log, on one server that has them all."""

import json

import pytest

from tests.app.wire import PRICE
from tests.processes import eventually, serving
from tests.samples import FLOWER

KEY, ORIGIN = "open-sesame", "https://app.example"
BEARER = {"authorization": f"Bearer {KEY}"}
PREFLIGHT = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
GUARDED = ["/models", "/models/rent", "/models/rent/report", "/models/absent", "/metrics", "/openapi.json", "/v2"]
GUARDED += ["/v2/models/rent", "/v2/models/rent/ready", "/v2/models/rent/versions/1"]


@pytest.fixture(scope="module")
def guarded(store):
    settings = {"cors_origins": f"https://other.example, {ORIGIN}/", "access_log": True, "log_format": "json"}
    with serving(store, api_key=f"{KEY}\n", root_path="ml/", **settings) as server:
        yield server


@pytest.mark.parametrize(
    "given", [None, "Bearer", "Bearer open", f"Bearer {KEY}!", f"Basic {KEY}", KEY, b"Bearer \xff"]
)
def test_without_the_right_key_nothing_is_revealed(guarded, given):
    headers = {"authorization": given} if given else {}
    answers = [guarded.http.get(path, headers=headers) for path in GUARDED]
    for path in (PRICE, "/predict/absent", f"{PRICE}?version=9", "/v2/models/rent/infer"):
        answers.append(guarded.http.post(path, json=FLOWER, headers=headers))
    assert {(answer.status_code, answer.headers["www-authenticate"]) for answer in answers} == {(401, "Bearer")}


def test_the_key_opens_every_route(guarded):
    assert guarded.http.post(PRICE, json=FLOWER, headers={"authorization": f"bearer {KEY}"}).status_code == 200
    assert [path for path in GUARDED if guarded.http.get(path, headers=BEARER).is_error] == ["/models/absent"]


def test_probes_and_the_docs_shell_need_no_key(guarded):
    paths = (
        "/health",
        "/ready",
        "/v2/health/live",
        "/v2/health/ready",
        "/docs",
        "/docs/swagger-ui.css",
        "/",
        "/page/key.js",
    )
    assert {guarded.http.get(path).status_code for path in paths} == {200}


def test_cors_is_off_unless_origins_are_named(server, guarded):
    def allowed(answer):
        return answer.headers.get("access-control-allow-origin")

    assert allowed(server.http.post(PRICE, json=FLOWER, headers={"origin": ORIGIN})) is None
    assert allowed(guarded.http.options(PRICE, headers=PREFLIGHT | {"origin": "https://stranger.example"})) is None
    assert allowed(guarded.http.options(PRICE, headers=PREFLIGHT | {"origin": ORIGIN}).raise_for_status()) == ORIGIN
    for headers in (BEARER, BEARER, {}):
        answer = guarded.http.post(PRICE, json=FLOWER, headers=headers | {"origin": ORIGIN})
        assert allowed(answer) == ORIGIN and "X-Model-Version" in answer.headers["access-control-expose-headers"]


@pytest.mark.parametrize("prefix", ["", "/ml"], ids=["stripped by the proxy", "passed on"])
def test_routes_work_behind_a_prefix(guarded, prefix):
    assert guarded.http.post(prefix + PRICE, json=FLOWER, headers=BEARER).status_code == 200
    assert 'href="/ml/docs"' in guarded.http.get(prefix).text
    assert guarded.http.get(f"{prefix}/openapi.json", headers=BEARER).json()["servers"] == [{"url": "/ml"}]
    assert "error" in guarded.http.get(f"{prefix}/v2/models/absent", headers=BEARER).json()


def test_logs_are_json_lines_without_values_or_the_key(guarded):
    for value in (4.8125, -4.8125):
        guarded.http.post(PRICE, json=FLOWER | {"sepal_length": value}, headers=BEARER)
    guarded.http.post(f"/predict/last%0Aline?key={KEY}&sepal_length=4.8125")
    eventually(lambda: "/predict/last" in guarded.log)
    messages = [json.loads(line)["message"] for line in guarded.log.splitlines()]
    assert any(message.endswith(f'"POST {PRICE} HTTP/1.1" 422') for message in messages)
    assert KEY not in guarded.log and "4.8125" not in guarded.log and "Warning" not in guarded.log
