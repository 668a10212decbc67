import ast
import json
import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.app.page.shop import MARKUP, SIZE, TOWNS, WIDE, opened, settled
from tests.samples import MODELS


def sent_after(page, change):
    """The row that the page sends once it has been changed so, and the server's prediction for it."""
    with page.expect_response(lambda response: response.request.method == "POST") as reply:
        change()
    settled(page)
    return reply.value.request.post_data_json, reply.value.json().get("prediction")


def field(page, name):
    return page.locator(".field", has=page.get_by_label(name, exact=True))


def test_each_model_answers_its_own_example_by_each_strategy(page, server):
    for name, (_, strategies) in MODELS.items():
        opened(page, server, name)
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        for index in range(len(strategies)):
            label = page.get_by_label("Strategy").locator("option").nth(index).inner_text()
            page.get_by_label("Strategy").select_option(index=index)
            expect(settled(page)).to_contain_text(f"Version 1, strategy {label.split()[0]}.")
            assert page.locator(".field[data-state=unusual], .field[data-state=wrong]").count() == 0


def test_every_kind_of_value_is_sent_as_its_kind_and_the_answer_is_rounded(page, shop_server):
    answer = opened(page, shop_server, "price")
    page.get_by_label(SIZE).fill("99.5")
    page.get_by_label("discount").fill("25%")
    page.get_by_label("floor").select_option("3")
    page.get_by_label("__proto__").select_option("no")
    page.get_by_label("town").fill("Town 7")
    page.get_by_label("day").fill("2024-02-29")
    page.get_by_label("opened").fill("2020-01-05T14:30")
    settled(page)
    row, prediction = sent_after(page, lambda: page.get_by_label("note").fill(""))
    expected = {SIZE: 99.5, "discount": "25%", "floor": 3, "__proto__": False, "town": "Town 7", "day": "2024-02-29"}
    assert row == expected | {"opened": "2020-01-05T14:30", "note": None}

    price, low, high = (f"${prediction[f'<b>price</b>{end}']:,.0f}" for end in ("", "_low", "_high"))
    expect(answer.locator(".result")).to_have_text(price)
    expect(answer).to_contain_text(f"90% interval: {low} to {high}")
    changes = prediction["explanation"]["contributions"]
    causes = answer.get_by_role("table", name="What moved it")
    shown = causes.locator("th > bdi").all_text_contents()
    assert len(shown) > 1 and shown == sorted(changes, key=lambda name: -abs(changes[name]))[: len(shown)]
    expect(causes.locator("td:last-child").first).to_have_text(f"+{round(changes[SIZE], -1):,.0f}")
    expect(field(page, "note")).to_contain_text("Counted as blank.")
    expect(field(page, "discount")).to_contain_text("From 0% to 30%.")


def test_a_number_is_rounded_to_the_second_digit_of_its_doubt(page, shop_server):
    page.goto(shop_server.url)
    script = "pairs => import('./page/numbers.js').then(({ roundedBy }) => pairs.map((pair) => roundedBy(...pair)))"
    pairs = [[44_445_244, 5e7], [1234.5, 150], [-3, 150], [1234.56, 15], [1.2345, 0.15]]
    assert page.evaluate(script, pairs) == ["44,000,000", "1,230", "0", "1,235", "1.23"]


def test_markup_stays_text(page, shop_server):
    page.goto(shop_server.url)
    expect(page.get_by_role("main")).to_contain_text(f"Sells {MARKUP}")
    assert page.locator("main :is(img, i)").count() == 0
    for name in ("price", "sold"):
        opened(page, shop_server, name)
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(field(page, SIZE)).to_contain_text(f"{SIZE}<u>m</u>{MARKUP} From")
        assert page.locator("main :is(img, i)").count() == 0
    expect(settled(page).get_by_role("table", name="Probabilities").locator("th")).to_have_text(["<i>no</i>", MARKUP])
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<p>'")


def test_unusual_and_wrong_values_are_marked(page, shop_server):
    answer = opened(page, shop_server, "price")
    page.get_by_label(SIZE).fill("500")
    page.get_by_label("town").fill("Atlantis")
    expect(field(page, SIZE)).to_contain_text("Outside what training saw.")
    expect(field(page, "town")).to_contain_text("Training never saw this.")
    expect(answer).to_contain_text(f"training saw no such {SIZE}, town.")

    page.get_by_label(SIZE).fill("-1")
    expect(page.get_by_label(SIZE)).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_label(SIZE)).to_have_accessible_description(re.compile("Must be a number of at least 0"))
    expect(answer).to_contain_text("No answer")
    assert "$" not in answer.inner_text()

    page.get_by_role("button", name="Reset").click()
    expect(answer).to_contain_text("90% interval")
    expect(page.get_by_label(SIZE)).to_have_attribute("aria-invalid", "false")


def test_a_late_reply_never_replaces_a_newer_one(page, shop_server):
    answer = opened(page, shop_server, "price")
    held = []
    page.route("**/predict/**", lambda route: held.append((route, route.fetch())), times=1)
    page.get_by_label(SIZE).fill("10")
    while not held:
        page.wait_for_timeout(20)
    expect(answer).to_have_attribute("aria-busy", "true")
    _, newer = sent_after(page, lambda: page.get_by_label(SIZE).fill("100"))
    route, late = held[0]
    route.fulfill(response=late)
    page.wait_for_timeout(300)
    expect(answer.locator(".result")).to_have_text(f"${newer['<b>price</b>']:,.0f}")


def test_the_keyboard_alone_reaches_a_model_and_a_category(page, shop_server):
    page.goto(shop_server.url)
    page.get_by_role("link", name="price").wait_for()

    def tab_to(target):
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError("not reached")

    tab_to(page.get_by_role("link", name="price"))
    page.keyboard.press("Enter")
    settled(page)
    tab_to(page.get_by_label("town"))
    page.keyboard.press("ArrowDown")
    choices = page.get_by_role("listbox")
    expect(choices).to_contain_text("more. Type to find them.")
    page.keyboard.type("arh")
    expect(choices.get_by_role("option")).to_have_text(["Århus"])
    settled(page)
    page.keyboard.press("ArrowDown")
    row, _ = sent_after(page, lambda: page.keyboard.press("Enter"))
    assert row["town"] == "Århus"
    expect(choices).to_be_hidden()


def test_another_version_has_its_own_form_and_keeps_what_was_typed(page, shop_server):
    answer = opened(page, shop_server, "price")
    page.get_by_label(SIZE).fill("42")
    page.get_by_label("Strategy").select_option("twin")
    expect(answer).to_contain_text("Version 1, strategy twin.")
    page.get_by_label("Version").select_option("2")
    expect(answer).to_contain_text("Version 2, strategy linear.")
    expect(page.locator(".field")).to_have_count(2)
    expect(page.get_by_label(SIZE)).to_have_value("42")


def test_a_threshold_changes_the_class(page, shop_server):
    answer = opened(page, shop_server, "sold")
    expect(answer.locator(".result")).to_have_text("<i>no</i>")
    page.get_by_label("Threshold").fill("0")
    expect(answer.locator(".result")).to_have_text(MARKUP)
    page.get_by_label("Threshold").fill("2")
    expect(answer).to_contain_text("threshold: Must be a probability")


@pytest.mark.parametrize("width", [340, 1280])
def test_200_features_and_long_names_fit_with_the_answer_in_view(page, shop_server, width):
    page.set_viewport_size({"width": width, "height": 700})
    for place in ("", "price", WIDE):
        page.goto(f"{shop_server.url}/#/{place}")
        expect(page.get_by_role("heading", level=1)).to_have_text(place or "Models")
        if place:
            settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_label("x_120").focus()
    expect(page.locator(".summary" if width < 800 else ".result")).to_be_in_viewport()
    expect(settled(page)).to_contain_text("192 more")
    page.get_by_label("Find a feature").fill("X 199")
    expect(page.locator(".field:visible label")).to_have_text(["x_199"])


def test_the_colours_follow_the_system(page, shop_server):
    page.goto(shop_server.url)
    brightness = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours = page.evaluate(
            "(({color, backgroundColor}) => [color, backgroundColor])(getComputedStyle(document.body))"
        )
        brightness[scheme] = [int(re.findall(r"\d+", colour)[0]) > 128 for colour in colours]
    assert brightness == {"light": [False, True], "dark": [True, False]}


def test_the_copied_code_gets_the_same_answer(page, shop_server, capsys):
    opened(page, shop_server, "price")
    page.get_by_label("Strategy").select_option("twin")
    page.get_by_label("town").fill(TOWNS[0])
    settled(page)
    _, expected = sent_after(page, lambda: page.get_by_label("note").fill("""'$(exit 1)' `x` \\ " \n 你 😀"""))
    del expected["explanation"]

    def copied(language):
        page.get_by_role("button", name=f"Copy the {language} code").click()
        return page.evaluate("navigator.clipboard.readText()")

    printed = subprocess.check_output(["sh", "-c", copied("curl")], env=os.environ | {"no_proxy": "*"})
    assert (json.loads(printed)["prediction"], json.loads(printed)["strategy"]) == (expected, "twin")
    exec(copied("Python"), {})
    assert ast.literal_eval(capsys.readouterr().out) == expected
