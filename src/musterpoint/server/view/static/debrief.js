// Taking in a sheet or a log, and showing a debrief.

import { call, jobs, json, limit } from "./api.js";
import { $, html, named, offer, saveAs, worded } from "./dom.js";

export function debriefView(catalogue) {
  const form = $("debrief-form");
  const run = jobs($("debrief-view"));
  const most = limit(catalogue, "upload_bytes");
  let latest = null;

  offer(form.elements.profile, named(catalogue.profiles));
  offer(form.elements.site, [["", "As the file says"], ...named(catalogue.sites)]);
  offer(form.elements.scenario, [["", "As the file says"], ...worded(catalogue.scenarios)]);
  $("drop-note").textContent =
    `CSV, XLSX or JSON Lines, up to ${most / 2 ** 20} MiB. It goes only to this server, which keeps no copy.`;

  function open(name, fetching) {
    location.hash = "debrief";
    // An earlier debrief must not pass for that of a file which is then refused.
    $("report").hidden = true;
    run(fetching, ({ html: page, warnings }) => {
      const sandbox = "allow-scripts allow-modals";
      const frame = html("iframe", { src: "static/frame.html", sandbox, title: "Debrief" });
      frame.addEventListener("load", () => frame.contentWindow.postMessage(page, "*"), { once: true });
      $("frame").replaceChildren(frame);
      $("report-name").textContent = `Debrief of ${name}`;
      $("warnings").replaceChildren(...warnings.map(text => html("li", {}, `Warning: ${text}`)));
      $("download").onclick = () => saveAs(new Blob([page], { type: "text/html" }), "debrief.html");
      $("drop").classList.add("small");
      $("report").hidden = false;
    });
  }

  function upload(name, reading) {
    form.hidden = false;
    open(name, async () => {
      const file = await reading();
      if (file.size > most) {
        throw new Error(`${name}: larger than the limit of ${most / 2 ** 20} MiB; use the debrief command.`);
      }
      const query = new URLSearchParams([...new FormData(form), ["name", name.slice(-200)]]);
      return json(`debrief?${query}`, file);
    });
    latest = () => upload(name, reading);
  }

  const take = file => file && upload(file.name, () => file);
  form.onchange = () => latest?.();
  $("choose").onclick = () => $("file").click();
  $("file").onchange = ({ target }) => {
    take(target.files[0]);
    target.value = "";
  };
  $("example").onclick = () =>
    upload("participants.csv", async () => (await call("static/participants.csv")).blob());

  // A file dropped anywhere is taken, or the browser would leave the page to show it.
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, event => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      $("drop").classList.toggle("over", type === "dragover");
      if (type === "drop") take(event.dataTransfer.files[0]);
    });
  }
  return {
    /** Show a drill's debrief. The form's choices apply to files only. */
    open(name, fetching) {
      latest = null;
      form.hidden = true;
      open(name, fetching);
    },
  };
}
