// Shows the list of models, or the one that the address names after its #.

import { element, fill } from "./elements.js";
import { showList } from "./list.js";
import { showModel } from "./model.js";

const view = document.getElementById("view");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const name = location.hash.replace(/^#\/?/, "");
  document.title = name ? `${name} · rowcast` : "rowcast";
  fill(view, element("p", { class: "quiet" }, "Loading…"));
  try {
    await (name ? showModel(view, name, signal) : showList(view, signal));
  } catch (error) {
    if (!signal.aborted) {
      const back = element("a", { href: "#/" }, "See all models");
      fill(view, element("h1", {}, "This cannot be shown"), element("p", { role: "alert" }, error.message), back);
    }
  }
}

window.addEventListener("hashchange", show);
// A file that is dropped beside its place would otherwise replace the page.
window.addEventListener("dragover", (event) => event.preventDefault());
window.addEventListener("drop", (event) => event.dataTransfer.files.length && event.preventDefault());
show();
