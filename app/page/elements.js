// Builds the page. Text only ever becomes text nodes, so no name or value can be taken for markup.

let lastId = 0;

export function newId() {
  lastId += 1;
  return `element-${lastId}`;
}

/** An element. An attribute or child that is false, null or undefined is left out, and `on...` adds a listener. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      made.addEventListener(name.slice(2), value);
    } else if (isGiven(value)) {
      made.setAttribute(name, value === true ? "" : value);
    }
  }
  fill(made, ...children);
  return made;
}

/** Replaces what an element holds. */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(isGiven));
}

/** A user's own text, whose direction must not reorder the words round it. A line may break after an underscore. */
export function own(text) {
  const [first, ...others] = text.split(/(?<=_)/);
  return element(
    "bdi",
    {},
    first,
    others.map((piece) => [element("wbr"), piece]),
  );
}

/** `choices` are pairs of a value and its label. */
export function select(choices, chosen, attributes = {}) {
  const options = choices.map(([value, label]) => element("option", { value, selected: value === chosen }, label));
  return element("select", attributes, options);
}

export function labelled(label, control) {
  control.id = newId();
  return element("div", { class: "labelled" }, element("label", { for: control.id }, label), control);
}

/** A bar within its track. Both numbers are shares of the track's width. */
export function bar(start, length, kind = "") {
  const filled = element("span", { class: `bar ${kind}` });
  filled.style.marginLeft = `${100 * start}%`;
  filled.style.width = `${100 * length}%`;
  return element("span", { class: "track", "aria-hidden": "true" }, filled);
}

function isGiven(value) {
  return value !== false && value !== null && value !== undefined;
}
