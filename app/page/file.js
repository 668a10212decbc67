// Scores a file: its first rows to look at, and then all of it to download.

import { element, fill, labelled, own } from "./elements.js";
import { amount, chance } from "./numbers.js";
import { address, call, callForJson, trialId } from "./server.js";

const PREVIEW_ROWS = 8;
const MOST_COLUMNS = 30;
const MOST_FAULTS = 20;

const CSV = { type: "text/csv", suffix: "csv" };
const PARQUET = { type: "application/vnd.apache.parquet", suffix: "parquet" };
const XLSX = { type: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", suffix: "xlsx" };
const ANSWER_FIELDS = ["probabilities", "rule", "out_of_range", "imputed"];

export class FilePanel {
  #settings;
  #scoring = new AbortController();
  #download = "";
  #result = element("div", { class: "scored" });
  #status = element("div", { role: "status" });

  /** `settings` gives the `model`, the `parameters` of a call, and the `signal` for leaving the page. */
  constructor(settings) {
    this.#settings = settings;
    const input = element("input", { type: "file", accept: ".csv,.tsv,.txt,.parquet,.xlsx" });
    input.addEventListener("change", () => {
      this.#score(input.files[0]);
      input.value = ""; // Otherwise the same file could not be chosen again, once it is mended.
    });
    const prompt = element("span", {}, "Drop a CSV, Parquet or Excel file here, or ", element("u", {}, "choose one"));
    const zone = element("label", { class: "drop" }, input, prompt);
    const title = element("h2", {}, "Score a file");
    this.element = element(
      "section",
      { class: "panel", "aria-label": "File" },
      title,
      zone,
      this.#status,
      this.#result,
    );
    this.element.addEventListener("dragover", () => zone.classList.add("over"));
    this.element.addEventListener("dragleave", () => zone.classList.remove("over"));
    this.element.addEventListener("drop", (event) => {
      zone.classList.remove("over");
      this.#score(event.dataTransfer.files[0]);
    });
  }

  async #score(file, sheet = "") {
    if (!file) {
      return;
    }
    const { model, parameters, signal: leaving } = this.#settings();
    this.#scoring.abort();
    this.#scoring = new AbortController();
    const signal = AbortSignal.any([this.#scoring.signal, leaving]);
    URL.revokeObjectURL(this.#download);
    fill(this.#result);

    const url = (more) => address(`predict/${model.name}`, { ...parameters, sheet, keep_all: true, ...more });
    let format = CSV;
    try {
      format = await formatOf(file);
      const headers = { "Content-Type": format.type };
      const upload = { body: file, signal, isSlow: true };
      const first = await callForJson(url({ head: PREVIEW_ROWS }), {
        ...upload,
        headers: { ...headers, Accept: "application/json", "X-Request-ID": trialId() },
        onUpload: this.#showProgress("Reading ", file),
      });
      fill(this.#result, preview(model, first.predictions));
      const scored = await call(url(), { ...upload, headers, onUpload: this.#showProgress("Scoring ", file) });
      this.#offer(scored, file, format, first);
    } catch (error) {
      if (!signal.aborted) {
        this.#showFaults(error, file, format);
      }
    }
  }

  /** Returns the function that moves the bar. */
  #showProgress(verb, file) {
    const progress = element("progress", { value: "0", "aria-label": "Progress" });
    const cancel = element("button", { type: "button", onclick: () => this.#cancel() }, "Cancel");
    fill(
      this.#status,
      element("div", { class: "toolbar" }, element("p", {}, verb, own(file.name), "…"), cancel),
      progress,
    );
    // Once all is sent, nobody can tell how far the server has come.
    return (share) => (share < 1 ? progress.setAttribute("value", share) : progress.removeAttribute("value"));
  }

  #cancel() {
    this.#scoring.abort();
    fill(this.#status);
    fill(this.#result);
  }

  #offer(scored, file, format, { version, strategy }) {
    // Without a byte-order mark, Excel takes a CSV file for the local code page.
    const content = new Blob(format === CSV ? ["\ufeff", scored] : [scored], { type: format.type });
    this.#download = URL.createObjectURL(content);
    const name = `${file.name.replace(/\.[^.]*$/, "")}-scored.${format.suffix}`;
    const done = element("p", {}, "Scored ", own(file.name), ` by version ${version}, strategy `, own(strategy), ".");
    const link = element("a", { class: "primary", href: this.#download, download: name }, "Download the result");
    fill(this.#status, element("div", { class: "toolbar" }, done, link));
  }

  #showFaults(error, file, format) {
    const faults = error.faults ?? [{ message: "The file could not be opened. Choose it again." }];
    const items = faults.map((fault) => element("li", {}, placeOf(fault, format), fault.message));
    fill(
      this.#status,
      element("p", {}, own(file.name), " was not scored."),
      element("ul", { class: "faults" }, items),
      faults.length === MOST_FAULTS &&
        element("p", { class: "quiet" }, "These are the first faults; there may be more."),
    );
    fill(this.#result, format === XLSX && error.message.includes("sheet") && this.#sheetForm(file));
  }

  #sheetForm(file) {
    const name = element("input", { required: true });
    const form = element("form", { class: "options" }, labelled("Sheet", name), element("button", {}, "Read it"));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#score(file, name.value);
    });
    return form;
  }
}

/** By its first bytes, whatever its name. An old workbook is sent as one too, so that the server says what to do. */
async function formatOf(file) {
  const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 4).arrayBuffer()));
  if (start === "PAR1") {
    return PARQUET;
  }
  return ["PK\x03\x04", "\xd0\xcf\x11\xe0"].includes(start) ? XLSX : CSV;
}

function placeOf({ line, row, column }, format) {
  const number = line ?? (row === undefined ? undefined : row + 1);
  const where = number && `${format === CSV ? "Line" : "Row"} ${number}`;
  if (!column) {
    return where && element("b", {}, `${where}: `);
  }
  return element("b", {}, where ? `${where}, column ` : "Column ", own(column), ": ");
}

/** The answer comes first here, so that it shows however wide the table is. */
function preview(model, predictions) {
  if (predictions.length === 0) {
    return element("p", {}, "The file has a header, but no rows.");
  }
  const columns = answerColumns(model, predictions);
  const answered = [...ANSWER_FIELDS, model.class_field, ...["", "_low", "_high"].map((end) => model.target + end)];
  const inputs = Object.keys(predictions[0]).filter((name) => !answered.includes(name));
  for (const name of inputs.slice(0, MOST_COLUMNS)) {
    columns.push({ name, cell: (row) => `${row[name] ?? ""}`.slice(0, 200) });
  }
  const kind = (column) => ({ class: column.isAnswer && "answered" });
  const heads = columns.map((column) => element("th", kind(column), own(column.name)));
  const cellsOf = (row) => columns.map((column) => element("td", kind(column), own(column.cell(row))));
  const table = element(
    "table",
    {},
    element("caption", {}, "The first rows"),
    element("thead", {}, element("tr", {}, heads)),
    element(
      "tbody",
      {},
      predictions.map((row) => element("tr", {}, cellsOf(row))),
    ),
  );
  return element("div", { class: "scroll", tabindex: "0", role: "group", "aria-label": "The first rows" }, table);
}

function answerColumns(model, predictions) {
  const { target } = model;
  const [first] = predictions;
  const doubt = (first[`${target}_high`] - first[`${target}_low`]) / 2;
  const shown = (value) => (typeof value === "number" ? amount(model, value, doubt) : value);
  const interval = (row) => `${shown(row[`${target}_low`])} to ${shown(row[`${target}_high`])}`;
  const probability = (row) => chance(row.probabilities[row[model.class_field]]);
  const isUnusual = predictions.some((row) => row.out_of_range.length > 0);
  const columns = [
    { name: target, cell: (row) => shown(row[target]) },
    doubt >= 0 && { name: "90% interval", cell: interval },
    first.probabilities && typeof first[target] === "string" && { name: "probability", cell: probability },
    isUnusual && { name: "out of range", cell: (row) => row.out_of_range.join(", ") },
  ];
  return columns.filter(Boolean).map((column) => ({ ...column, isAnswer: true }));
}
