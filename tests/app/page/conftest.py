import pytest
from playwright.sync_api import expect

from tests.app.page import shop
from tests.processes import serving
from tests.programs import chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """It ends with each module, since Playwright's event loop would be in the way of other tests' own."""
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """A tab in which any error of a script, any breach of the policy and any call of another host fails the test."""
    with browser.new_context(permissions=["clipboard-read"]) as context:
        urls, faults = [], []
        context.set_default_timeout(30_000)
        context.on("request", lambda request: urls.append(request.url))
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda dialog: faults.append(dialog.message))
        context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))
        yield context.new_page()
    assert not faults
    assert [url for url in urls if not url.startswith("http://127.0.0.1:") or "sesame" in url] == []


@pytest.fixture(scope="package")
def shop_store(tmp_path_factory):
    return shop.publish(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="package")
def shop_server(shop_store):
    with serving(shop_store, max_body_bytes=2_000_000) as server:
        yield server
