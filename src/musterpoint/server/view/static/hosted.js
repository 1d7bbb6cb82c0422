// The drills that simulators are driving, refreshed while this view is open.

import { call, complain, jobs, json } from "./api.js";
import { $, beliefRow, capital, clock, html, offer, saveAs, table, wording } from "./dom.js";
import { kindOf, kindsOf, symbol } from "./symbols.js";

const REFRESH_MS = 2000;
const MOST_ROWS = 200;

export function hostedView(catalogue, debrief) {
  const run = jobs($("hosted-view"));
  const menu = $("drill");
  let timer = 0;
  let listed = "";
  let drawn = "";

  async function look() {
    const { open, closed } = await json("drills");
    const options = [
      ...open.map(({ drill, title }) => [drill, `${title || drill} (open)`]),
      ...closed.map(drill => [drill, `${drill} (closed)`]),
    ];
    const id = (options.find(([drill]) => drill === menu.value) ?? options[0])?.[0];
    const live = open.find(({ drill }) => drill === id);
    const key = JSON.stringify([id, live]);
    if (!id || key === drawn) return { options, id };
    const failed = error => ({ people: [], failure: error.message });
    const [found, states] = await Promise.all([
      json(`drills/${id}/assessment`).catch(failed),
      live && json(`drills/${id}/beliefs`),
    ]);
    return { options, id, key, live, found, states };
  }

  function show({ options, id, key, live, found, states }) {
    $("no-drills").hidden = Boolean(id);
    $("some-drills").hidden = !id;
    if (JSON.stringify(options) !== listed) {
      listed = JSON.stringify(options);
      offer(menu, options);
      menu.value = id;
    }
    if (!found) return;
    drawn = key;
    const by = found.profile ? ` Estimates by the ${found.profile} profile.` : "";
    $("hosted-time").textContent = (live ? `${clock(live.time)} into the drill.` : "Closed.") + by;
    const nobody = found.failure ?? "No event has been reported of anybody.";
    $("trainees").replaceChildren(...listing(
      ["Name", "Latest phase", "Mustered", "To look at"], found.people, traineeRow, nobody));
    $("trainees").append(...(found.warnings ?? []).map(text => html("p", { class: "note" }, text)));
    $("agents-card").hidden = !states;
    if (!states) return;
    const site = catalogue.sites.find(({ name }) => name === live.site);
    const kinds = kindsOf(site);
    const agentRow = agent => [
      agent.name,
      html("span", {}, symbol(kindOf(kinds, agent)), ` ${kindOf(kinds, agent).label}`),
      capital(wording(site.stations, agent.station)) || "–",
      agent.reason,
    ];
    $("agents").replaceChildren(...listing(
      ["Name", "Belief", "Makes for", "Why"], states.agents, agentRow, "This drill has no agents."));
  }

  const refresh = () => run(look, show);
  menu.onchange = refresh;
  $("hosted-debrief").onclick = () => {
    const path = `drills/${menu.value}/debrief`;
    debrief.open(menu.selectedOptions[0].text, async () =>
      ({ html: await (await call(path)).text(), warnings: [] }));
  };
  $("hosted-log").onclick = () => {
    const id = menu.value;
    call(`drills/${id}/log`)
      .then(async response => saveAs(await response.blob(), `${id}.jsonl`))
      .catch(error => complain(error.message));
  };
  return {
    enter() {
      clearInterval(timer);
      const due = () => !document.hidden && $("hosted-view").ariaBusy !== "true";
      timer = setInterval(() => due() && refresh(), REFRESH_MS);
      refresh();
    },
    leave: () => clearInterval(timer),
  };
}

function traineeRow({ name, phases, station_wording, mustered_at, flags }) {
  const { wording: words, understood } = phases.at(-1);
  return [
    name,
    understood < 0 ? "No alarm yet" : beliefRow(words, understood),
    mustered_at < 0 ? "–" : `${capital(station_wording)}, ${clock(mustered_at)}`,
    html("div", {}, ...flags.map(({ label, text }) =>
      html("div", {}, html("span", { class: "tag warn" }, label), text))),
  ];
}

function listing(headings, items, row, none) {
  const note = text => html("p", { class: "note" }, text);
  if (!items.length) return [note(none)];
  const more = items.length - MOST_ROWS;
  return [
    table(headings, items.slice(0, MOST_ROWS).map(row)),
    more > 0 ? note(`${more} more are not shown.`) : "",
  ];
}
