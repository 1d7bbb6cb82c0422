// Calls to the server, and how their failures are shown.

import { $, capital } from "./dom.js";

export async function call(path, body) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, {
    method: body === undefined ? "GET" : "POST",
    headers: token ? { authorization: `Bearer ${token}` } : {},
    body: body === undefined || body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json();
  throw Object.assign(new Error(error.message), { code: error.code });
}

export const json = async (path, body) => (await call(path, body)).json();

export const limit = (catalogue, name) => catalogue.limits.find(one => one.name === name).value;

export function complain(message) {
  $("problem").textContent = /^\S+\.\w+[:,]/.test(message) ? message : capital(message);
  $("problem").hidden = !message;
}

/** Run one job at a time for a view. Of those that wait only the newest runs, and is shown. */
export function jobs(view) {
  let waiting = null;
  return async (fetching, show) => {
    waiting = { fetching, show };
    if (view.ariaBusy === "true") return;
    view.ariaBusy = "true";
    while (waiting) {
      const job = waiting;
      waiting = null;
      try {
        const result = await job.fetching();
        if (waiting) continue;
        complain("");
        job.show(result);
      } catch (error) {
        if (!waiting) complain(error.message);
      }
    }
    view.ariaBusy = "false";
  };
}
