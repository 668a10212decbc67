import json

from playwright.sync_api import expect

from rowcast.models.model import Model
from rowcast.models.store.artifact import read_model
from rowcast.models.store.store import Store
from tests.processes import serving

MARKUP = "<img src=x onerror=alert(1)> <b>a</b> **b** _c_ [d](e) `f` | &amp; www.example.com"


def try_out(page, model):
    """Opens a model's operation and runs its example; gives the operation and the answer that it shows."""
    operation = page.locator(".opblock", has=page.locator(f'[data-path="/predict/{model}"]'))
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    return operation, json.loads(operation.locator(".live-responses-table .highlight-code pre").inner_text())


def test_try_it_out_predicts_from_a_models_own_example(server, page):
    page.goto(f"{server.url}/docs")
    for model in ("iris-price", "rent"):
        _, answer = try_out(page, model)
        assert (answer["model"], answer["prediction"]["out_of_range"]) == (model, [])


def test_the_page_asks_for_the_key_and_shows_a_users_markup_as_text(store, tmp_path, page):
    model = read_model(store / "grade/1", "grade", 1, None)
    area, floor, district, age = model.features
    district = district.model_copy(update={"name": "<i>district</i>", "categories": (MARKUP, "b", "c"), "typical": 0.0})
    features = (area.model_copy(update={"unit": MARKUP}), floor, district, age)
    target = model.target.model_copy(update={"name": "<i>grade</i>"})
    manifest = model.manifest.model_copy(update={"description": MARKUP, "features": features, "target": target})
    Store(tmp_path).publish(Model("grade", 0, manifest, model.parts), report="")

    with serving(tmp_path, api_key="sesame") as server:
        page.goto(f"{server.url}/docs")
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That key is wrong.")
        assert "grade" not in page.content()
        page.get_by_label("API key").fill("sesame")
        page.keyboard.press("Enter")
        operation, answer = try_out(page, "grade")
        assert "<b>high</b>" in answer["prediction"]["probabilities"]
        assert operation.locator(".opblock-description").inner_text().count(MARKUP) == 3
        page.get_by_role("button", name="Schemas").click()
        page.locator("article", has_text="GradeRow").get_by_role("button", name="Expand all").click()
        expect(page.locator("section.models")).to_contain_text(f"Training saw: {MARKUP}")
        marked_up = page.locator(":is(.opblock-description, .opblock-summary-description, section.models)")
        assert marked_up.locator("img, b, i, em, a, code").count() == 0
