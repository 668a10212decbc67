import pytest

from tests.samples import HOUSE, MODELS


def test_the_list_describes_every_live_model(server):
    models = server.http.get("/models").json()
    assert [model["name"] for model in models] == sorted(MODELS)
    for model in models:
        row, strategies = MODELS[model["name"]]
        assert model == server.http.get(f"/models/{model['name']}").json()
        assert [feature["name"] for feature in model["features"]] == [name for name in row if name != "b"]
        assert sorted(model["strategies"]) == sorted(model["scores"]) == sorted(strategies)
        assert model["default_strategy"] == model["strategies"][0]
        assert all(model["scores"].values()) and model["scoring"]


def test_a_pinned_version_is_described_beside_the_live_one(server):
    model = server.http.get("/models/house-price?version=2").json()
    assert (model["version"], model["live"], model["versions"]) == (2, 1, [1, 2])
    assert [feature["name"] for feature in model["features"]] == list(HOUSE)


@pytest.mark.parametrize(("query", "version"), [("", "1"), ("?version=2", "2")])
def test_the_report_is_the_stored_page_and_may_run_no_script(server, store, query, version):
    response = server.http.get(f"/models/iris-price/report{query}")
    assert response.content == (store / "iris-price" / version / "report.html").read_bytes()
    assert response.headers["content-type"].startswith("text/html")
    assert response.headers["content-security-policy"].startswith("default-src 'none'")


@pytest.mark.parametrize(
    ("path", "status", "advice"),
    [
        ("/models/iris", 404, "iris-price, iris-species"),
        ("/models/../reports", 404, "/docs"),
        ("/models/%2E%2E/report", 404, "house-price"),
        ("/models/iris-price?version=3", 404, "1, 2"),
        ("/models/iris-price/report?version=-1", 404, "1, 2"),
        ("/models/iris-price?version=x", 422, "number"),
        ("/models/iris-price?verison=2", 422, "Did you mean 'version'"),
        ("/models?version=2", 422, "Unknown parameter"),
        ("/predict/iris-price", 405, "use POST. The routes are listed at /docs"),
    ],
)
def test_a_mistake_is_explained(server, path, status, advice):
    response = server.http.get(path)
    assert response.status_code == status and advice in str(response.json()["detail"])


def test_a_trailing_slash_leads_to_the_same_page(server):
    for path in ("/v2", "/docs"):
        assert server.http.get(f"{path}/", follow_redirects=True).raise_for_status().text == server.http.get(path).text
