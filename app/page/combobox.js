// A text input with a list of choices that narrows as one types. It also takes a value that is none of them.

import { element, fill, newId, own } from "./elements.js";

const MOST_SHOWN = 200;

export function combobox(choices, onChoose) {
  const list = element("ul", { id: newId(), role: "listbox", "aria-label": "Choices", tabindex: "-1", hidden: true });
  const input = element("input", {
    role: "combobox",
    autocomplete: "off",
    spellcheck: "false",
    dir: "auto",
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    "aria-expanded": "false",
  });
  let shown = [];
  let active = -1;

  function open(search) {
    const wanted = searchable(search);
    const matches = wanted ? choices.filter((choice) => searchable(choice).includes(wanted)) : choices;
    shown = matches.slice(0, MOST_SHOWN);
    const rest = matches.length - shown.length;
    const options = shown.map((choice) =>
      element("li", { id: newId(), role: "option", onclick: () => choose(choice) }, own(choice)),
    );
    const more = rest > 0 && element("li", { role: "none" }, `${rest.toLocaleString("en")} more. Type to find them.`);
    fill(list, options, more);
    setOpen(shown.length > 0);
    activate(search ? -1 : shown.indexOf(input.value));
  }

  function setOpen(isOpen) {
    list.hidden = !isOpen;
    input.setAttribute("aria-expanded", isOpen);
    input.removeAttribute("aria-activedescendant");
  }

  function activate(index) {
    list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    active = index;
    const option = list.children[index];
    if (option) {
      option.setAttribute("aria-selected", "true");
      option.scrollIntoView({ block: "nearest" });
      input.setAttribute("aria-activedescendant", option.id);
    }
  }

  function choose(choice) {
    input.value = choice;
    setOpen(false);
    onChoose();
  }

  function onKey(event) {
    if (event.key === "ArrowDown" && list.hidden) {
      open("");
    } else if (event.key === "ArrowDown") {
      activate(Math.min(active + 1, shown.length - 1));
    } else if (event.key === "ArrowUp" && !list.hidden) {
      activate(Math.max(active - 1, 0));
    } else if (event.key === "Enter" && !list.hidden && active >= 0) {
      choose(shown[active]);
    } else if (event.key === "Enter" || event.key === "Escape") {
      setOpen(false);
    } else {
      return;
    }
    event.preventDefault();
  }

  input.addEventListener("focus", () => input.select());
  input.addEventListener("click", () => open(""));
  input.addEventListener("input", () => open(input.value));
  input.addEventListener("keydown", onKey);
  input.addEventListener("blur", () => setOpen(false));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // The input keeps the focus.
  return { input, element: element("div", { class: "combobox" }, input, list) };
}

/** Without case or accents. */
function searchable(text) {
  return text
    .normalize("NFKD")
    .replace(/\p{Diacritic}/gu, "")
    .toLowerCase()
    .trim();
}
