// Building elements. Text always goes in as text, never as markup.

export const $ = id => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const capital = text => text.charAt(0).toUpperCase() + text.slice(1);

export const clock = seconds =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export const wording = (terms, name) => terms.find(term => term.name === name)?.wording ?? name;

export const named = terms => terms.map(({ name }) => [name, name]);

export const worded = terms => terms.map(term => [term.name, term.wording]);

export function offer(select, options) {
  select.replaceChildren(...options.map(([value, text]) => html("option", { value }, text)));
}

export function beliefRow(text, probability) {
  const bar = html("span", { class: "bar", "aria-hidden": true }, html("i"));
  const row = html("div", { class: "belief" }, html("span", {}, capital(text)), bar);
  row.append(html("span", { class: "num" }));
  setBelief(row, probability);
  return row;
}

export function setBelief(row, probability) {
  row.classList.toggle("held", probability > 0.5);
  row.querySelector("i").style.width = `${100 * probability}%`;
  row.querySelector(".num").textContent = probability.toFixed(2);
}

export function table(headings, rows) {
  const head = html("tr", {}, ...headings.map(text => html("th", { scope: "col" }, text)));
  const body = rows.map(([name, ...cells]) =>
    html("tr", {}, html("th", { scope: "row" }, name), ...cells.map(c => html("td", {}, c))));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, ...body));
}

export function saveAs(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
