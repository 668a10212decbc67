// A control for each kind of feature.
//
// Each has its `element`, the `input` within that, the `example` as that input holds it, `set` for such a text, and
// `value` for what is to be sent. Whatever is not plainly a number is sent as typed, for the server to read.

import { combobox } from "./combobox.js";
import { element, own, select } from "./elements.js";
import { counted, rounded } from "./numbers.js";

const PLAIN_NUMBER = /^-?(?:\d{1,15}\.?\d*|\.\d+)$/;
const BLANK = ["", "(blank)"];

export function controlFor(feature, onChange) {
  const makers = { number, boolean, category, date };
  const make = feature.choices.length > 0 ? choice : (makers[feature.kind] ?? text);
  const control = make(feature, onChange);
  const { input } = control;
  input.addEventListener("input", onChange);
  if (takesBlanks(feature)) {
    input.setAttribute("placeholder", "blank");
  }
  return {
    element: input,
    example: `${feature.example}`,
    set: (typed) => (input.value = typed),
    ...control,
    value: () => (input.value.trim() === "" ? null : (control.read?.(input.value) ?? input.value)),
  };
}

export function hintFor(feature) {
  const parts = [feature.description && own(feature.description), seen(feature), feature.optional && "May be blank."];
  return parts.filter(Boolean).flatMap((part) => [part, " "]);
}

function seen(feature) {
  if (feature.seen_range && feature.choices.length === 0) {
    const [low, high] = feature.seen_range.map((end) => (feature.percent ? `${rounded(100 * end)}%` : brief(end)));
    return `From ${low} to ${high}.`;
  }
  if (feature.kind === "date") {
    return `From ${feature.seen.replaceAll("T", " ")}.`;
  }
  return feature.categories.length > 0 && `${counted(feature.categories.length, "choice")}.`;
}

/** A year is written without a separator. */
function brief(number) {
  return Math.abs(number) < 10000 ? rounded(number).replace(",", "") : rounded(number);
}

function takesBlanks(feature) {
  return feature.optional || feature.fillable;
}

function number(feature, onChange) {
  const [low, high] = feature.seen_range;
  const scale = feature.percent ? 100 : 1;
  const typedAs = (value) => `${Number((scale * value).toPrecision(15))}${feature.percent ? "%" : ""}`;
  // A phone's keypad for decimals has neither a minus nor a percent sign.
  const input = element("input", { inputmode: low >= 0 && !feature.percent && "decimal", autocomplete: "off" });

  // The slider repeats the input for a pointer, so the keyboard passes it by.
  const slider = element("input", { type: "range", min: low, max: high, step: "any", tabindex: "-1" });
  slider.setAttribute("aria-hidden", "true");
  const isWhole = feature.whole || (!feature.percent && [low, high, feature.example].every(Number.isInteger));
  const step = Math.max(10 ** Math.floor(Math.log10((high - low) / 50)), isWhole ? 1 : Number.MIN_VALUE);
  slider.addEventListener("input", () => {
    input.value = typedAs(Math.min(high, Math.max(low, Math.round(slider.value / step) * step)));
    onChange();
  });
  const follow = () => (slider.value = Number.parseFloat(input.value) / scale);
  input.addEventListener("input", follow);

  return {
    input,
    element: element("div", {}, input, high > low && slider),
    example: typedAs(feature.example),
    read: (typed) => (PLAIN_NUMBER.test(typed.trim()) ? Number(typed) : typed),
    set(typed) {
      input.value = typed;
      follow();
    },
  };
}

function choice(feature) {
  const choices = feature.choices.map((value) => [`${value}`, `${value}`]);
  return { input: select(takesBlanks(feature) ? [...choices, BLANK] : choices), read: Number };
}

function boolean(feature) {
  const choices = [
    ["true", "yes"],
    ["false", "no"],
  ];
  return { input: select(takesBlanks(feature) ? [...choices, BLANK] : choices), read: (typed) => typed === "true" };
}

function category(feature, onChange) {
  return combobox(feature.categories, onChange);
}

function date(feature) {
  let type = "date";
  if (!feature.example.includes("-")) {
    type = "time";
  } else if (`${feature.example} ${feature.seen}`.includes("T")) {
    type = "datetime-local";
  }
  const lacksTime = type === "datetime-local" && !feature.example.includes("T");
  const example = lacksTime ? `${feature.example}T00:00` : feature.example.replace(/\.\d+$/, "");
  return { input: element("input", { type, max: type === "date" && "9999-12-31" }), example };
}

function text() {
  return { input: element("textarea", { rows: "2", dir: "auto" }) };
}
