// The form: a field for each feature, with a mark on any value that is unusual or wrong.

import { controlFor, hintFor } from "./controls.js";
import { element, fill, newId, own } from "./elements.js";

const MANY_FEATURES = 12;

export class Form {
  element = element("form", { "aria-label": "Values", onsubmit: (event) => event.preventDefault() });
  #onChange;
  #fields = [];
  #search = element("input", { type: "search", placeholder: "Find a feature", "aria-label": "Find a feature" });
  #nothingFound = element("p", { class: "quiet", hidden: true }, "No feature has that in its name.");

  constructor(onChange) {
    this.#onChange = onChange;
    this.#search.addEventListener("input", () => this.#filter());
  }

  /** What has been typed stays, where another version has a feature of the same name and kind. */
  show(features) {
    const earlier = new Map(this.#fields.map((field) => [field.feature.name, field]));
    this.#fields = features.map((feature) => new Field(feature, this.#onChange, earlier.get(feature.name)));
    const reset = element("button", { type: "button", onclick: () => this.#reset() }, "Reset");
    const isLong = features.length > MANY_FEATURES;
    fill(
      this.element,
      element("div", { class: "toolbar" }, element("h2", {}, "Values"), isLong && this.#search, reset),
      element(
        "div",
        { class: isLong ? "fields long" : "fields" },
        this.#fields.map((field) => field.element),
      ),
      this.#nothingFound,
    );
    this.#search.value = "";
    this.#filter();
  }

  row() {
    return Object.fromEntries(this.#fields.map((field) => [field.feature.name, field.control.value()]));
  }

  mark({ out_of_range = [], imputed = [] }, faults) {
    for (const field of this.#fields) {
      const { name, kind } = field.feature;
      const fault = faults.find((each) => each.part === "body" && each.column === name);
      if (fault) {
        field.mark("wrong", fault.message);
      } else if (out_of_range.includes(name)) {
        field.mark("unusual", kind === "category" ? "Training never saw this." : "Outside what training saw.");
      } else {
        field.mark("", imputed.includes(name) ? "Counted as blank." : "");
      }
    }
  }

  #reset() {
    this.#fields.forEach((field) => field.reset());
    this.#onChange();
  }

  #filter() {
    const wanted = searchable(this.#search.value);
    for (const field of this.#fields) {
      field.element.hidden = !searchable(field.feature.name).includes(wanted);
    }
    this.#nothingFound.hidden = this.#fields.some((field) => !field.element.hidden);
  }
}

function searchable(name) {
  return name.toLowerCase().replaceAll("_", " ").trim();
}

class Field {
  #note = element("p", { class: "note", id: newId() });

  constructor(feature, onChange, earlier) {
    this.feature = feature;
    this.control = controlFor(feature, () => {
      this.isChanged = true;
      onChange();
    });
    this.reset();
    if (earlier?.isChanged && earlier.control.input.type === this.control.input.type) {
      this.control.set(earlier.control.input.value);
      this.isChanged = true;
    }

    const { input } = this.control;
    const hint = element("p", { class: "hint", id: newId() }, hintFor(feature));
    input.id = newId();
    input.setAttribute("aria-describedby", `${this.#note.id} ${hint.id}`);
    const unit = !feature.percent && feature.unit !== "" && element("span", { class: "unit" }, own(feature.unit));
    const title = element("div", { class: "title" }, element("label", { for: input.id }, own(feature.name)), unit);
    const body = element("div", {}, this.control.element, hint, this.#note);
    this.element = element("div", { class: `field ${feature.kind}` }, title, body);
  }

  reset() {
    this.control.set(this.control.example);
    this.isChanged = false;
  }

  mark(state, note) {
    this.element.dataset.state = state;
    this.control.input.setAttribute("aria-invalid", state === "wrong");
    this.#note.textContent = note;
  }
}
