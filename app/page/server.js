// Calls the API: with the key, again while the server is down or busy, and with faults in one shape.

import { askForKey, currentKey } from "./key.js";

// It is right behind any prefix, since this file is served from page/ under it.
export const BASE = new URL("..", import.meta.url);

const RETRY_SECONDS = 2;
const SILENT_SECONDS = 15;
const GATEWAY_STATUSES = [502, 504];

const DOWN = "The server cannot be reached. Trying again…";
const BUSY = "The server is busy. Trying again…";

/** The server has said no. `faults` each have `message`, and may have `column` and `line`. */
export class Refusal extends Error {
  constructor(status, faults) {
    super(faults.map((fault) => fault.message).join(" "));
    this.status = status;
    this.faults = faults;
  }
}

/** Parameters that are null, undefined or empty are left out. */
export function address(path, parameters = {}) {
  const url = new URL(path, BASE);
  for (const [name, value] of Object.entries(parameters)) {
    if ((value ?? "") !== "") {
      url.searchParams.set(name, value);
    }
  }
  return url;
}

/** The record keeps requests with such an id apart, as someone trying the model out. */
export function trialId() {
  const random = crypto.getRandomValues(new Uint32Array(2));
  return `page-${random.join("-")}`;
}

/**
 * The body of the answer, as a Blob. It throws a Refusal, or the signal's reason once that is aborted.
 *
 * `options` may have `body`, `headers`, `signal`; `onUpload`, which gets the share that has been sent; and
 * `isSlow`, for a request that the server may rightly take minutes over.
 */
export async function call(url, options = {}) {
  while (true) {
    options.signal?.throwIfAborted();
    const key = currentKey();
    const reply = await send(url, key, options);
    options.signal?.throwIfAborted();

    const isDown = reply.status === 0 || GATEWAY_STATUSES.includes(reply.status);
    if (isDown || reply.status === 503) {
      showTrouble(isDown ? DOWN : BUSY);
      await pause(Number(reply.getResponseHeader("Retry-After")) || RETRY_SECONDS);
      continue;
    }
    showTrouble("");
    if (reply.status === 401) {
      await askForKey(key);
    } else if (reply.status === 200) {
      return reply.response;
    } else {
      throw new Refusal(reply.status, await faultsOf(reply));
    }
  }
}

export async function callForJson(url, options) {
  const body = await call(url, options);
  const text = await body.text();
  options?.signal?.throwIfAborted();
  return JSON.parse(text);
}

export function pause(seconds) {
  return new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
}

export function showTrouble(message) {
  const trouble = document.getElementById("trouble");
  if (trouble.textContent !== message) {
    trouble.textContent = message;
  }
}

/** Unlike fetch, XMLHttpRequest tells how far an upload has come. A request that fails has the status 0. */
function send(url, key, { body, headers = {}, signal, onUpload, isSlow }) {
  const request = new XMLHttpRequest();
  request.open(body === undefined ? "GET" : "POST", url);
  request.responseType = "blob";
  request.timeout = isSlow ? 0 : 1000 * SILENT_SECONDS;
  for (const [name, value] of Object.entries(headers)) {
    request.setRequestHeader(name, value);
  }
  if (key) {
    request.setRequestHeader("Authorization", `Bearer ${key}`);
  }
  if (onUpload) {
    request.upload.onprogress = (event) => onUpload(event.loaded / event.total);
  }
  const abort = () => request.abort();
  signal?.addEventListener("abort", abort);
  return new Promise((resolve) => {
    request.onloadend = () => {
      signal?.removeEventListener("abort", abort);
      resolve(request);
    };
    request.send(body);
  });
}

async function faultsOf(reply) {
  const isOurs = reply.getResponseHeader("Content-Type") === "application/json";
  const { detail } = isOurs ? JSON.parse(await reply.response.text()) : {};
  if (!Array.isArray(detail)) {
    return [{ message: detail ?? `The server answered with the status ${reply.status}.` }];
  }
  return detail.map(({ loc, msg, line }) => {
    const [part, ...place] = loc;
    const row = place.find((step) => typeof step === "number");
    const column = place.find((step) => typeof step === "string");
    const message = msg.replace(/^(?:(?:line|row) \d+|header): /, "");
    return { part, row, column, line, message };
  });
}
