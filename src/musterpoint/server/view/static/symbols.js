// One mark for each thing that a person can believe. Shape and letter say it as well as colour.

import { svg } from "./dom.js";

const CIRCLE = "M-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0";
const SHAPES = [
  "M0-9.5 9 6H-9Z",
  "M-6.5-6.5h13v13h-13Z",
  "M-4-7h8l4 7-4 7h-8l-4-7Z",
  "M0-8.2 7.8-2.5 4.8 6.6H-4.8L-7.8-2.5Z",
  CIRCLE,
];
const COLOURS = ["#c8500a", "#1463a5", "#0b7a5a", "#8a4a9e", "#4d5a66"];

/** The kinds of belief on a site: nothing, an unknown emergency, then each emergency. */
export function kindsOf(site) {
  const ink = "#17232f";
  const taken = new Set();
  const letter = name => {
    const free = [...name, ..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"].find(c => c !== "_" && !taken.has(c));
    taken.add(free);
    return free;
  };
  return [
    { label: "No emergency sensed", path: CIRCLE, fill: "#fff", edge: "#566573", glyph: "", ink },
    { label: "Cannot tell which", path: "M0-9 9 0 0 9-9 0Z", fill: "#f4c542", edge: "#7a5c00", glyph: "?", ink },
    ...site.emergencies.map(({ name, wording }, n) => ({
      name,
      label: `Takes it for ${wording}`,
      path: SHAPES[n % SHAPES.length],
      fill: COLOURS[(n + Math.floor(n / SHAPES.length)) % COLOURS.length],
      edge: "#fff",
      glyph: letter(name),
      ink: "#fff",
    })),
  ];
}

export const kindOf = (kinds, { emergency, station }) =>
  emergency ? kinds.find(kind => kind.name === emergency) : kinds[station ? 1 : 0];

export const mark = kind => [
  svg("path", { d: kind.path, fill: kind.fill, stroke: kind.edge, "stroke-linejoin": "round" }),
  svg("text", { class: "glyph", y: 3.3, style: `fill:${kind.ink}` }, kind.glyph),
];

export const symbol = kind =>
  svg("svg", { class: "symbol", viewBox: "-9 -9 18 18", "aria-hidden": true }, ...mark(kind));
