// One model: its form, its answer, a file to score, and the same call as code.

import { AnswerPanel } from "./answer.js";
import { CodePanel } from "./code.js";
import { element, fill, labelled, select } from "./elements.js";
import { FilePanel } from "./file.js";
import { Form } from "./form.js";
import { purpose } from "./list.js";
import { scoreList } from "./scores.js";
import { Refusal, address, callForJson, pause, trialId } from "./server.js";

const POLL_SECONDS = 3;
const TYPING_SECONDS = 0.12;

/** Runs until the signal is aborted, and follows the model's versions meanwhile. */
export async function showModel(view, name, signal) {
  const page = new ModelPage(view, name, signal);
  while (true) {
    await page.refresh();
    do {
      await pause(POLL_SECONDS);
    } while (document.hidden && !signal.aborted);
  }
}

class ModelPage {
  #view;
  #path;
  #signal;
  #model = null;
  #pinned = ""; // The version that the person has chosen. Without one, the page follows the live version.
  #strategy = "";
  #threshold = "";
  #predicting = new AbortController();

  #heading = element("div");
  #scores = element("div");
  #options = element("div", { class: "options" });
  #form = new Form(() => this.#predict());
  #answer = new AnswerPanel();
  #file = new FilePanel(() => ({ model: this.#model, parameters: this.#parameters(), signal: this.#signal }));
  #code = new CodePanel();

  constructor(view, name, signal) {
    this.#view = view;
    this.#path = `models/${encodeURIComponent(name)}`;
    this.#signal = signal;
  }

  async refresh() {
    const version = this.#pinned;
    const model = await this.#fetch(version);
    if (version !== this.#pinned) {
      return;
    }
    const before = this.#model;
    this.#model = model;
    const isAnother = before?.version !== model.version || before.created !== model.created;
    if (isAnother) {
      this.#showVersion();
    }
    if (isAnother || before.live !== model.live || `${before.versions}` !== `${model.versions}`) {
      this.#showOptions();
    }
    if (before === null) {
      this.#layOut();
    }
  }

  async #fetch(version) {
    try {
      return await callForJson(address(this.#path, { version }), { signal: this.#signal });
    } catch (error) {
      if (!(error instanceof Refusal && version)) {
        throw error;
      }
      this.#pinned = ""; // That version has been removed or damaged, so the live one is shown again.
      this.#showOptions();
      return null;
    }
  }

  #layOut() {
    const inputs = element("div", { class: "panel" }, this.#options, this.#form.element, this.#answer.summary);
    fill(
      this.#view,
      element("div", { class: "heading" }, this.#heading, this.#scores),
      element("div", { class: "workbench" }, inputs, this.#answer.element),
      element("div", { class: "extras" }, this.#file.element, this.#code.element),
    );
    this.#heading.querySelector("h1").focus();
  }

  #showVersion() {
    const model = this.#model;
    const report = address("report", { model: model.name, version: model.version });
    const cautions = model.cautions.map((caution) => element("li", {}, caution));
    fill(
      this.#heading,
      element("h1", { tabindex: "-1" }, model.name),
      element("p", {}, purpose(model)),
      // As its opener, this tab hands the key on to the new one.
      element("p", {}, element("a", { href: report, target: "_blank", rel: "opener" }, "Read the report")),
      cautions.length > 0 &&
        element(
          "details",
          { class: "cautions" },
          element("summary", {}, `Before you rely on it (${cautions.length})`),
          element("ul", {}, cautions),
        ),
    );
    if (!model.strategies.includes(this.#strategy)) {
      this.#strategy = "";
    }
    this.#form.show(model.features);
    this.#predict();
  }

  #showOptions() {
    const model = this.#model;
    const strategies = model.strategies.map((name) =>
      name === model.default_strategy ? ["", `${name} (default)`] : [name, name],
    );
    const versions = model.versions.map((number) => [`${number}`, `${number}`]);
    const strategy = select(strategies, this.#strategy, { name: "strategy" });
    const version = select([["", `Live (${model.live})`], ...versions], this.#pinned, { name: "version" });
    const threshold = element("input", { name: "threshold", inputmode: "decimal", placeholder: model.threshold });
    threshold.value = this.#threshold;

    strategy.addEventListener("change", () => {
      this.#strategy = strategy.value;
      this.#predict();
    });
    version.addEventListener("change", () => {
      this.#pinned = version.value;
      this.#predict();
      this.refresh().catch(() => {}); // The next poll meets any lasting fault too, and shows it.
    });
    threshold.addEventListener("input", () => {
      this.#threshold = threshold.value.trim();
      this.#predict();
    });

    const focused = this.#options.querySelector(":focus")?.name;
    fill(
      this.#options,
      labelled("Strategy", strategy),
      labelled("Version", version),
      model.threshold !== null && labelled("Threshold", threshold),
    );
    this.#options.querySelector(`[name=${focused}]`)?.focus();
  }

  /** The version is always named, so that an answer is that of the form which is shown. */
  #parameters() {
    const threshold = this.#model.threshold === null ? "" : this.#threshold;
    return { version: this.#model.version, strategy: this.#strategy, threshold };
  }

  async #predict() {
    // Each change ends the call before it, so a late reply can never replace a newer one.
    this.#predicting.abort();
    this.#predicting = new AbortController();
    const signal = AbortSignal.any([this.#predicting.signal, this.#signal]);

    const model = this.#model;
    const row = this.#form.row();
    const parameters = this.#parameters();
    fill(this.#scores, scoreList(model, this.#strategy || model.default_strategy));
    this.#code.show(model, row, { ...parameters, version: this.#pinned });
    this.#answer.showWaiting();
    await pause(TYPING_SECONDS);
    try {
      const url = address(`predict/${model.name}`, { ...parameters, explain: true });
      const headers = { "Content-Type": "application/json", "X-Request-ID": trialId() };
      const answer = await callForJson(url, { body: JSON.stringify(row), headers, signal });
      this.#form.mark(answer.prediction, []);
      this.#answer.show(model, answer, row);
    } catch (error) {
      if (!signal.aborted) {
        const faults = error.faults ?? [{ message: error.message }];
        this.#form.mark({}, faults);
        this.#answer.showFaults(faults);
      }
    }
  }
}
