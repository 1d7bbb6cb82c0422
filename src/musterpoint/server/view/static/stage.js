// One simulated drill, drawn as it stands at a given time.

import { $, beliefRow, capital, clock, html, svg, wording } from "./dom.js";
import { kindOf, kindsOf, mark, symbol } from "./symbols.js";

// The density at which a threat is drawn at full strength.
const THICK = 4;
// A belief that nobody ever holds this strongly is left off the list.
const FAINT = 0.15;

export class Stage {
  constructor(drill, site) {
    Object.assign(this, { drill, site, kinds: kindsOf(site), time: 0, chosen: 0 });
    const thoughts = drill.people.flatMap(person => person.thoughts);
    this.listed = [...drill.beliefs.keys()].filter(n => thoughts.some(one => one.beliefs[n] > FAINT));
    this.#drawPlan();
    this.#drawLists();
    this.choose(0);
  }

  choose(number) {
    this.chosen = number;
    this.walkers[number].radio.checked = true;
    this.ring.before(this.walkers[number].node);
    this.ring.lastChild.textContent = this.drill.people[number].name;
    this.told = null;
    this.show(this.time);
  }

  show(time) {
    const { drill } = this;
    this.time = time;
    const last = drill.people[0].x.length - 1;
    const sample = Math.min(Math.floor(time / drill.every), last);
    const next = Math.min(sample + 1, last);
    const counts = new Map();
    drill.people.forEach((person, number) => {
      const walker = this.walkers[number];
      // Nobody glides from one deck's drawing to another's.
      const part = person.level[sample] === person.level[next] ? time / drill.every - sample : 0;
      const [x, y] = [person.x, person.y].map(v => v[sample] + part * (v[next] - v[sample]));
      walker.node.setAttribute("transform", `translate(${x} ${y}) scale(${this.size})`);
      if (number === this.chosen) this.ring.setAttribute("transform", `translate(${x} ${y})`);
      const thought = person.thoughts.findLast(one => one.at <= time);
      if (thought !== walker.thought) this.#rethink(person, walker, thought);
      counts.set(walker.kind, (counts.get(walker.kind) ?? 0) + 1);
    });
    this.kinds.forEach((kind, n) => { this.counts[n].textContent = counts.get(kind) ?? 0; });
    drill.clouds.forEach(({ density }, n) => {
      const strength = density[sample] && 0.35 + 0.65 * Math.min(density[sample] / THICK, 1);
      this.clouds[n].setAttribute("opacity", strength);
    });
    $("clock").textContent = clock(time);
    this.#sound(drill.sounds.filter(({ at, until }) => at <= time && time < until));
    const { thought } = this.walkers[this.chosen];
    if (thought !== this.told) this.#tell(drill.people[this.chosen], thought);
  }

  #drawPlan() {
    const { drill } = this;
    const plan = $("plan");
    plan.setAttribute("viewBox", `0 0 ${drill.width} ${drill.height}`);
    plan.innerHTML = drill.plan; // drawn and escaped by the server
    this.size = Math.max(0.7, Math.min(1.1, Math.sqrt(40 / drill.people.length)));
    this.clouds = drill.clouds.map(({ shape, wording }) =>
      svg("use", { href: `#${shape}` }, svg("title", {}, capital(wording))));
    this.walkers = drill.people.map((person, number) => {
      const node = svg("g", { class: "walker", "data-name": person.name });
      const radio = html("input", { type: "radio", name: "person" });
      radio.onchange = () => this.choose(number);
      node.onpointerdown = () => {
        this.choose(number);
        $("person").querySelector(".reason").scrollIntoView({ block: "nearest" });
      };
      return { node, radio, badge: html("span"), tick: html("span", { "aria-hidden": true }) };
    });
    const circle = svg("circle", { r: 13, fill: "none", stroke: "#17232f", "stroke-width": 2 });
    this.ring = svg("g", { class: "ring" }, circle, svg("text", { y: 24 }));
    plan.append(...this.clouds, ...this.walkers.map(({ node }) => node), this.ring);
  }

  #drawLists() {
    const { drill } = this;
    this.counts = this.kinds.map(() => html("b"));
    const key = (style, text) => html("li", { class: "note" }, html("span", { class: style }), text);
    const threats = key("hatch", "Threat");
    threats.classList.add("end");
    $("tally").replaceChildren(
      ...this.kinds.map((kind, n) => html("li", {}, symbol(kind), kind.label, this.counts[n])),
      threats,
      key("dash", "Announcement"));
    $("crew").replaceChildren(...this.walkers.map(({ radio, badge, tick }, number) =>
      html("label", {}, radio, badge, drill.people[number].name, tick)));
    const percent = seconds => `${100 * Math.min(seconds, drill.duration) / drill.duration}%`;
    $("bands").replaceChildren(...drill.sounds.map(({ at, until, kind, wording }) => {
      const style = `left:${percent(at)};right:calc(100% - ${percent(until)})`;
      const title = `${clock(at)} ${capital(wording)}`;
      return html("span", { class: kind, style, title }, kind === "announcement" ? "" : title);
    }));
  }

  #rethink(person, walker, thought) {
    const kind = kindOf(this.kinds, thought);
    Object.assign(walker, { thought, kind });
    const said = `${person.name}: ${kind.label}${thought.mustered ? ", mustered" : ""}`;
    walker.node.replaceChildren(svg("title", {}, `${person.name}: ${thought.reason}`), ...mark(kind));
    walker.badge.replaceChildren(symbol(kind));
    walker.tick.textContent = thought.mustered ? "✓" : "";
    walker.radio.ariaLabel = said;
  }

  #sound(sounds) {
    const key = sounds.map(({ at, kind }) => at + kind).join();
    if (key === this.sounding) return;
    this.sounding = key;
    $("sounding").replaceChildren(...sounds.map(({ kind, wording: words, station }) => {
      const call = station ? `: muster at ${wording(this.site.stations, station)}` : "";
      return html("span", { class: kind }, capital(words) + call);
    }));
  }

  #tell(person, thought) {
    this.told = thought;
    const past = person.thoughts.filter(one => one.at <= thought.at);
    const story = past.flatMap((one, n) => [
      ...(one.reason === past[n - 1]?.reason ? [] : [[one, one.reason]]),
      ...(one.mustered && !past[n - 1]?.mustered
        ? [[one, `Musters at ${wording(this.site.stations, one.station) || "a station"}.`]]
        : []),
    ]).map(([one, text]) => html("li", {},
      html("time", {}, clock(one.at)), symbol(kindOf(this.kinds, one)), html("span", {}, text)));
    const beliefs = this.listed.map(n => beliefRow(this.drill.beliefs[n].wording, thought.beliefs[n]));
    $("person").replaceChildren(
      html("h3", {}, symbol(kindOf(this.kinds, thought)), person.name,
        html("span", { class: "tag" }, person.profile),
        thought.mustered ? html("span", { class: "tag good" }, "✓ Mustered") : ""),
      html("p", { class: "reason" }, thought.reason),
      html("div", { class: "columns" },
        html("div", {}, html("h4", {}, "Beliefs now"), ...beliefs),
        html("div", {}, html("h4", {}, "So far"), html("ol", { class: "story" }, ...story))));
  }
}
