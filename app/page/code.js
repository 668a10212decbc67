// The form's call as curl and as Python. The key is never shown: the code takes it from the environment.

import { element } from "./elements.js";
import { currentKey } from "./key.js";
import { BASE, address, pause } from "./server.js";

const COPIED_SECONDS = 2;

export class CodePanel {
  #curl = new Snippet("curl");
  #python = new Snippet("Python");
  element = element(
    "section",
    { class: "panel", "aria-label": "Code" },
    element("h2", {}, "The same call from a program"),
    element("div", { class: "snippets" }, this.#curl.element, this.#python.element),
  );

  show(model, row, parameters) {
    this.#curl.code.textContent = asCurl(model, row, parameters);
    this.#python.code.textContent = asPython(model, row, parameters);
  }
}

class Snippet {
  code = element("pre", { tabindex: "0" });

  constructor(language) {
    const button = element("button", { type: "button", "aria-label": `Copy the ${language} code` }, "Copy");
    button.addEventListener("click", async () => {
      // Unlike navigator.clipboard, this also works on a page that is not served by HTTPS.
      getSelection().selectAllChildren(this.code);
      if (document.execCommand("copy")) {
        getSelection().empty();
        button.textContent = "Copied";
        await pause(COPIED_SECONDS);
        button.textContent = "Copy";
      }
    });
    const toolbar = element("div", { class: "toolbar" }, element("h3", {}, language), button);
    this.element = element("div", { role: "group", "aria-label": language }, toolbar, this.code);
  }
}

function asCurl(model, row, parameters) {
  const lines = [
    `curl ${shellWord(address(`predict/${model.name}`, parameters).href)}`,
    currentKey() && '-H "Authorization: Bearer $ROWCAST_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${shellWord(JSON.stringify(row, null, 2))}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}

function shellWord(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function asPython(model, row, { strategy, version, threshold }) {
  const client = [literal(BASE.href.slice(0, -1)), currentKey() && 'key=os.environ["ROWCAST_API_KEY"]'];
  const call = [
    literal(model.name),
    "row",
    strategy && `strategy=${literal(strategy)}`,
    version && `version=${Number(version)}`,
    threshold && `threshold=${literal(Number.isFinite(Number(threshold)) ? Number(threshold) : threshold)}`,
  ];
  return [
    ...(currentKey() ? ["import os", "import rowcast"] : ["import rowcast"]),
    "",
    `client = rowcast.Client(${client.filter(Boolean).join(", ")})`,
    "row = {",
    ...Object.entries(row).map(([name, value]) => `    ${literal(name)}: ${literal(value)},`),
    "}",
    `print(client.predict(${call.filter(Boolean).join(", ")}))`,
  ].join("\n");
}

/** JSON's numbers and strings are Python's too. */
function literal(value) {
  const text = JSON.stringify(value);
  return { null: "None", true: "True", false: "False" }[text] ?? text;
}
