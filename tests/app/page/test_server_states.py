"""The page while its server changes, wants a key, is busy or is down."""

import shutil

import polars as pl
from playwright.sync_api import expect

from rowcast.models.store.store import Store
from tests.app.page.shop import SIZE, opened, settled
from tests.app.wire import Wire, head
from tests.processes import serving


def test_the_page_follows_new_models_and_promotions(page, shop_store, tmp_path):
    shutil.copytree(shop_store / "price", tmp_path / "price")
    with serving(tmp_path) as server:
        page.goto(server.url)
        card = page.locator(".cards > li")
        expect(card).to_contain_text(["average error"])
        expect(card).to_contain_text(["Version 1 is live"])
        shutil.copytree(shop_store / "sold", tmp_path / "sold")
        expect(card.get_by_role("link")).to_have_text(["price", "sold"])

        card.first.click()
        expect(settled(page)).to_contain_text("Version 1")
        Store(tmp_path).promote("price", 2)
        expect(settled(page)).to_contain_text("Version 2")
        expect(page.locator(".field")).to_have_count(2)

        page.goto(f"{server.url}/#/absent")
        expect(page.get_by_role("alert")).to_contain_text("price, sold")


def test_the_key_is_asked_for_once_for_all_pages_behind_a_prefix(page, shop_store, tmp_path):
    with serving(shop_store, api_key="sesame-ö€", root_path="/ml", record=tmp_path / "record") as server:
        page.goto(f"{server.url}/ml")
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That key is wrong.")
        assert "price" not in page.content()
        page.keyboard.type("sesame-ö€")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="price").click()
        expect(settled(page)).to_contain_text("90% interval")
        assert "sesame" not in page.content()
        expect(page.get_by_role("group", name="curl")).to_contain_text(f"{server.url}/ml/predict/price")
        expect(page.get_by_role("group", name="curl")).to_contain_text("$ROWCAST_API_KEY")

        with page.expect_popup() as popup:
            page.get_by_role("link", name="Read the report").click()
        report = popup.value.frame_locator("iframe")
        expect(report.get_by_role("heading", name="All about it")).to_have_css("color", "rgb(1, 2, 3)")

        page.get_by_role("link", name="API docs").click()
        page.locator('[data-path="/predict/price"]').wait_for()
        page.get_by_role("link", name="Models", exact=True).click()
        page.get_by_role("link", name="sold").wait_for()
    ids = pl.read_parquet(tmp_path / "record/price/*/*.parquet")["request_id"]
    assert ids.str.starts_with("page-").all() and len(ids) > 0


def test_a_server_that_is_down_is_named_and_the_answer_comes_once_it_is_back(page, shop_store):
    with serving(shop_store) as server:
        answer = opened(page, server, "price")
    page.get_by_label(SIZE).fill("500")
    expect(page.locator("#trouble")).to_have_text("The server cannot be reached. Trying again…")
    expect(answer).to_have_attribute("aria-busy", "true")
    with serving(shop_store, port=server.port):
        expect(answer).to_contain_text("Less sure than usual")
        expect(page.locator("#trouble")).to_be_empty()


def test_a_busy_server_is_named_and_asked_again(page, shop_store):
    with serving(shop_store, max_bytes_in_flight=5000) as server:
        answer = opened(page, server, "price")
        with Wire(server, head("/predict/price", content_length=100)):  # It holds all the room.
            server.http.get("/health")
            page.get_by_label(SIZE).fill("500")
            expect(page.locator("#trouble")).to_have_text("The server is busy. Trying again…")
        expect(answer).to_contain_text("Less sure than usual")
        expect(page.locator("#trouble")).to_be_empty()
