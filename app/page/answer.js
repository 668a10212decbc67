// The answer: the prediction, how sure it is, and what moved it.

import { bar, element, fill, own } from "./elements.js";
import { amount, chance, roundedBy, unitAfter } from "./numbers.js";

const MOST_CLASSES = 6;
const MOST_CAUSES = 8;
const MOST_NAMED = 5;
const NEGLIGIBLE = 0.03; // A share of the largest contribution.

export class AnswerPanel {
  #headline = element("div", { class: "headline", "aria-live": "polite" });
  #details = element("div");
  element = element("section", { class: "panel answer", "aria-label": "Answer" }, this.#headline, this.#details);
  // On a narrow screen the answer lies below the form, so this repeats it at the screen's foot.
  summary = element("p", { class: "summary", "aria-hidden": "true" });

  showWaiting() {
    this.#setBusy(true);
  }

  show(model, { prediction, strategy, version }, row) {
    const value = prediction[model.target];
    const low = prediction[`${model.target}_low`];
    const high = prediction[`${model.target}_high`];
    const isNumber = typeof value === "number";
    const doubt = (high - low) / 2;
    const result = isNumber ? amount(model, value, doubt) : value;
    const range = low !== undefined && `${amount(model, low, doubt)} to ${amount(model, high, doubt)}`;
    const probabilities = new Map(Object.entries(prediction.probabilities ?? {}));
    const sureness = !isNumber && probabilities.size > 0 && `${chance(probabilities.get(value))} likely`;
    const byWayOf = isNumber ? prediction[model.class_field] : undefined;
    const unit = isNumber && unitAfter(model);

    fill(
      this.#headline,
      element("h2", {}, "Predicted ", own(model.target)),
      element("p", { class: "result" }, element("strong", {}, own(result)), " ", unit && own(unit)),
      range && element("p", {}, "90% interval: ", element("b", {}, range)),
      sureness && element("p", {}, sureness),
      prediction.out_of_range.length > 0 && warning(prediction.out_of_range),
    );
    fill(
      this.#details,
      byWayOf !== undefined && element("p", {}, "By way of ", own(byWayOf), "."),
      prediction.rule && element("p", {}, "Decided by: ", element("code", {}, prediction.rule)),
      probabilities.size > 0 && chances(probabilities),
      prediction.explanation && causes(model, prediction, row),
      element("p", { class: "quiet" }, `Version ${version}, strategy `, own(strategy), "."),
    );
    fill(
      this.summary,
      element("strong", {}, own(result)),
      " ",
      unit && own(unit),
      element("span", {}, range || sureness),
    );
    this.#setBusy(false);
  }

  showFaults(faults) {
    fill(
      this.#headline,
      element("h2", {}, "No answer"),
      element("ul", { class: "faults" }, faults.slice(0, MOST_NAMED).map(faultItem)),
    );
    fill(this.#details);
    fill(this.summary, element("strong", {}, "No answer"), element("span", {}, own(faults[0].column ?? "")));
    this.#setBusy(false);
  }

  #setBusy(isBusy) {
    this.element.setAttribute("aria-busy", isBusy);
    this.summary.setAttribute("aria-busy", isBusy);
  }
}

function faultItem({ column, message }) {
  return element("li", {}, column && [element("b", {}, own(column)), ": "], message);
}

function warning(names) {
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  const listed = own(names.slice(0, MOST_NAMED).join(", "));
  return element("p", { class: "warning" }, "Less sure than usual: training saw no such ", listed, `${more}.`);
}

function chances(probabilities) {
  const sorted = [...probabilities].sort(([, one], [, other]) => other - one);
  const rows = sorted.slice(0, MOST_CLASSES).map(([name, share]) => chartRow(own(name), bar(0, share), chance(share)));
  const rest = sorted.slice(MOST_CLASSES);
  if (rest.length > 0) {
    const share = total(rest);
    rows.push(chartRow(`${rest.length} more`, bar(0, share), chance(share)));
  }
  return chart("Probabilities", rows);
}

function causes(model, prediction, row) {
  const { base, contributions } = prediction.explanation;
  const sorted = Object.entries(contributions).sort(([, one], [, other]) => Math.abs(other) - Math.abs(one));
  const [[, largest]] = sorted;
  const telling = sorted
    .slice(0, MOST_CAUSES)
    .filter(([, change]) => Math.abs(change) >= NEGLIGIBLE * Math.abs(largest));
  const count = sorted.length === telling.length + 1 ? sorted.length : telling.length;
  const shown = sorted.slice(0, count).map(([name, change]) => [nameAndValue(name, row[name]), change]);
  const rest = sorted.slice(count);
  if (rest.length > 0) {
    shown.push([`${rest.length} more`, total(rest)]);
  }

  const changes = shown.map(([, change]) => change);
  const lowest = Math.min(0, ...changes);
  const span = Math.max(0, ...changes) - lowest || 1;
  const isNumber = typeof prediction[model.target] === "number";
  const scale = isNumber && !model.target_percent ? 1 : 100;
  const rows = shown.map(([label, change]) => {
    const drawn = bar((Math.min(0, change) - lowest) / span, Math.abs(change) / span, change < 0 ? "down" : "");
    return chartRow(label, drawn, signed(scale * change, scale * Math.max(span, Math.abs(base) / 100)));
  });

  const subject = prediction.explanation.class ?? prediction[model.target];
  const start = isNumber
    ? `From ${amount(model, base, Math.max(span, Math.abs(base) / 100))} for a typical row.`
    : ["Points of probability for ", own(subject), `, from ${chance(base)} for a typical row.`];
  return chart("What moved it", rows, start);
}

function nameAndValue(name, value) {
  const words = new Map([
    [null, "blank"],
    [true, "yes"],
    [false, "no"],
  ]);
  return [own(name), element("small", {}, own(words.get(value) ?? `${value}`.slice(0, 80)))];
}

function signed(change, span) {
  const text = roundedBy(change, span);
  return change > 0 && /[1-9]/.test(text) ? `+${text}` : text;
}

function total(pairs) {
  return pairs.reduce((sum, [, number]) => sum + number, 0);
}

function chartRow(label, drawn, figure) {
  return element("tr", {}, element("th", { scope: "row" }, label), element("td", {}, drawn), element("td", {}, figure));
}

function chart(title, rows, note) {
  return element(
    "div",
    { class: "chart" },
    element("h3", {}, title),
    note && element("p", { class: "quiet" }, note),
    element("table", { "aria-label": title }, element("tbody", {}, rows)),
  );
}
