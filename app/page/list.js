// The list of models, which follows the server's.

import { element, fill, own } from "./elements.js";
import { counted } from "./numbers.js";
import { scoreList } from "./scores.js";
import { address, callForJson, pause } from "./server.js";

const POLL_SECONDS = 2;

/** Runs until the signal is aborted. */
export async function showList(view, signal) {
  const cards = element("ul", { class: "cards" });
  let shown = null;
  while (true) {
    const models = await callForJson(address("models"), { signal });
    if (shown === null) {
      fill(view, element("h1", {}, "Models"), element("p", { class: "quiet" }, "Choose one to try it."), cards);
    }
    const state = JSON.stringify(models.map((model) => [model.name, model.version, model.created]));
    if (state !== shown) {
      shown = state;
      showCards(cards, models);
    }
    do {
      await pause(POLL_SECONDS);
    } while (document.hidden && !signal.aborted);
  }
}

function showCards(cards, models) {
  const focused = document.activeElement.href;
  fill(cards, models.length ? models.map(card) : element("li", {}, "No model is live. Train one with rowcast train."));
  [...cards.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
}

function card(model) {
  return element(
    "li",
    { class: "panel" },
    element("h2", {}, element("a", { href: `#/${model.name}` }, model.name)),
    element("p", {}, purpose(model)),
    scoreList(model, model.default_strategy),
    element(
      "p",
      { class: "quiet" },
      element("span", { class: "tag" }, `Version ${model.version} is live`),
      ` Learnt from ${counted(model.rows, "row")}`,
    ),
  );
}

export function purpose(model) {
  if (model.description) {
    return own(model.description);
  }
  return ["Predicts ", own(model.target), ` from ${counted(model.features.length, "feature")}.`];
}
