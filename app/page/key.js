// The API key. It is asked for once, and kept until the tab is closed.

import { element, labelled } from "./elements.js";

const STORED_AS = `rowcast key for ${new URL("..", import.meta.url).pathname}`;

let key = withStorage((storage) => storage.getItem(STORED_AS)) ?? "";
let asking = null;

export function currentKey() {
  return key;
}

/** Shows the form in place of the page, unless the refused key has been replaced already. It ends with a new key. */
export async function askForKey(refusedKey) {
  if (refusedKey !== key) {
    return;
  }
  asking ??= showForm(key !== "").finally(() => {
    asking = null;
  });
  await asking;
}

async function showForm(wasWrong) {
  const entered = Promise.withResolvers();
  const input = element("input", { type: "password", autocomplete: "off", required: true, pattern: ".*\\S.*" });
  const form = element(
    "form",
    { class: "key-form" },
    element("h1", {}, "This server needs a key"),
    element("p", {}, "Ask whoever runs it. The key is kept in this tab only."),
    labelled("API key", input),
    element("p", { role: "alert" }, wasWrong && "That key is wrong."),
    element("button", { class: "primary" }, "Continue"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    entered.resolve();
  });

  const view = document.getElementById("view");
  view.hidden = true;
  view.before(form);
  input.focus();
  await entered.promise;
  form.remove();
  view.hidden = false;

  // A header is bytes, and the server compares those of UTF-8.
  key = String.fromCharCode(...new TextEncoder().encode(input.value.trim()));
  withStorage((storage) => storage.setItem(STORED_AS, key));
}

/** A browser that blocks cookies throws at any use of its storage. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}
