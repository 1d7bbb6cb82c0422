// Switching one person's cues on and off, and seeing their beliefs move.

import { jobs, json, limit } from "./api.js";
import { $, beliefRow, capital, html, named, offer, setBelief } from "./dom.js";

export function cuesView(catalogue) {
  const fields = $("cues-form").elements;
  const run = jobs($("cues-view"));
  let switches = new Map();
  let rows = new Map();
  let built = "";

  offer(fields.site, named(catalogue.sites));
  offer(fields.profile, named(catalogue.profiles));
  const most = limit(catalogue, "view_phases");
  offer(fields.phases, Array.from({ length: most }, (_, n) => [n + 1, String(n + 1)]));
  fields.phases.value = 2;

  const having = state => [...switches].filter(([, box]) => box[state]).map(([atom]) => atom);

  function update() {
    const model = { site: fields.site.value, profile: fields.profile.value };
    model.phases = Number(fields.phases.value);
    const key = JSON.stringify(model);
    // Another site, profile or count of phases may have other cues, so ask for them first.
    const cues = key === built ? { shown: having("checked"), unobserved: having("indeterminate") } : {};
    run(() => json("view/suppose", { ...model, ...cues }), answer => {
      if (key === built) return show(answer);
      const first = !built;
      const kept = { shown: having("checked"), unobserved: having("indeterminate") };
      built = key;
      build(answer, model.phases);
      if (first && answer.presets.length) $("presets").querySelector("button").click();
      else set(kept);
    });
  }

  function set({ shown, unobserved }) {
    for (const [atom, box] of switches) {
      box.checked = shown.includes(atom);
      box.indeterminate = unobserved.includes(atom);
    }
    update();
  }

  function press(chosen) {
    for (const button of $("presets").querySelectorAll("button")) {
      button.ariaPressed = String(button === chosen);
    }
  }

  function build({ cues, beliefs, presets }, phases) {
    switches = new Map();
    const headings = Array.from({ length: phases }, (_, n) => `Phase ${n + 1}`);
    const body = cues.map(({ wording, atoms }) => html("tr", {},
      html("th", { scope: "row" }, capital(wording)),
      ...atoms.map((atom, n) => {
        const name = `${capital(wording)}, phase ${n + 1}`;
        const box = html("input", { type: "checkbox", class: "switch", "aria-label": name, title: atom });
        switches.set(atom, box);
        return html("td", {}, box);
      })));
    const head = html("tr", {}, ...["", ...headings].map(text => html("th", { scope: "col" }, text)));
    $("switches").replaceChildren(html("thead", {}, head), html("tbody", {}, ...body));

    rows = new Map();
    $("estimates").replaceChildren(...beliefs.flatMap(({ name, wording, phase }, n) => {
      const row = beliefRow(wording, 0);
      const change = html("span", { class: "change" });
      row.dataset.belief = name;
      row.append(change);
      rows.set(name, { row, change, before: null });
      const heading = html("h4", {}, headings[phase] ?? "Overall");
      return phase === beliefs[n - 1]?.phase ? [row] : [heading, row];
    }));

    const buttons = [...presets, { name: "All off", shown: [], unobserved: [] }].map(preset => {
      const button = html("button", { type: "button", "aria-pressed": false }, preset.name);
      button.onclick = () => {
        press(button);
        set(preset);
      };
      return button;
    });
    const note = presets.length ? html("span", { class: "note" }, "The article’s participants") : "";
    $("presets").replaceChildren(note, ...buttons);
  }

  function show({ beliefs, advice }) {
    for (const { name, probability } of beliefs) {
      const parts = rows.get(name);
      const moved = probability - (parts.before ?? probability);
      const size = Math.abs(moved).toFixed(2);
      parts.change.textContent = size === "0.00" ? "" : `${moved > 0 ? "▲" : "▼"} ${size}`;
      parts.before = probability;
      setBelief(parts.row, probability);
    }
    $("advice").textContent = advice;
    const told = beliefs.filter(({ sentences }) => sentences.length);
    $("reasons").replaceChildren(...told.map(({ wording, phase, sentences }) => html("div", {},
      html("strong", {}, capital(wording) + (phase < 0 ? "" : ` in phase ${phase + 1}`)),
      ...sentences.map(sentence => html("p", {}, sentence)))));
    $("reasons").parentNode.hidden = !told.length;
  }

  $("cues-form").onchange = update;
  $("switches").onchange = () => {
    press(null);
    update();
  };
  return { enter: () => built || update() };
}
