// A version's report, in a frame that may run no script.

import { element, fill } from "./elements.js";
import { address, call, showTrouble } from "./server.js";

const query = new URLSearchParams(location.search);
const name = query.get("model") ?? "";

try {
  const report = await call(address(`models/${encodeURIComponent(name)}/report`, { version: query.get("version") }));
  document.title = `Report of ${name} · rowcast`;
  const frame = element("iframe", { title: `Report of ${name}`, sandbox: true, srcdoc: await report.text() });
  fill(document.getElementById("view"), frame);
} catch (error) {
  showTrouble(`The report could not be loaded. ${error.message}`);
}
