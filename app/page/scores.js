// How well a strategy did on rows that it had not seen, in words.

import { element } from "./elements.js";
import { amount, unitAfter } from "./numbers.js";

export function scoreList(model, strategy) {
  const items = scoresInWords(model, model.scores[strategy]).map(([figure, meaning]) =>
    element("li", {}, element("strong", {}, figure), " ", element("span", {}, meaning)),
  );
  return element("ul", { class: "scores", "aria-label": "On held-out rows" }, items);
}

function scoresInWords(model, { mae, r2, accuracy, auc }) {
  const words = [];
  if (mae !== undefined) {
    const unit = unitAfter(model);
    words.push([amount(model, mae, mae), unit ? `${unit} average error` : "average error"]);
    if (r2 !== undefined) {
      words.push([r2 > 0 ? percent(r2) : "None", "of the variation explained"]);
    }
  } else if (accuracy !== undefined) {
    words.push([percent(accuracy), "answered right"]);
    if (auc !== undefined) {
      words.push([(Math.floor(100 * auc) / 100).toFixed(2), "AUC (chance is 0.5)"]);
    }
  }
  return words;
}

/** Rounded down, so that only a perfect score reads 100%. */
function percent(share) {
  return `${Math.floor(1000 * share + 1e-9) / 10}%`;
}
