// Everything can be read without this script. It adds sorting, finding and printing.
"use strict";
document.documentElement.classList.add("scripts");

function unpack(view) {
  const packed = view.querySelector("noscript");
  if (packed) view.innerHTML = packed.textContent;
}

// Coming back from a person returns to the link that was followed.
const lastLink = new Map();
document.addEventListener("click", (event) => {
  const link = event.target.closest(".view:not(.person) a");
  if (link) lastLink.set(link.closest(".view"), link);
});

function show(event) {
  const view = document.getElementById(location.hash.slice(1) || "cohort");
  if (!view?.matches(".view")) return;
  unpack(view);
  for (const link of document.querySelectorAll("header a")) {
    link.ariaCurrent = link.hash === "#" + view.id ? "page" : null;
  }
  if (!event) return;
  scrollTo(0, 0);
  (lastLink.get(view) ?? view.querySelector("h2")).focus();
  lastLink.delete(view);
}
addEventListener("hashchange", show);
show();

const byName = new Intl.Collator(undefined, { numeric: true }).compare;
for (const listing of document.querySelectorAll(".listing")) {
  const body = listing.querySelector("tbody");
  const rows = [...body.rows];
  listing.querySelector(".tools").addEventListener("input", () => {
    const wanted = listing.querySelector("[type=search]").value.trim().toLowerCase();
    const flagged = listing.querySelector("[type=checkbox]").checked;
    for (const row of rows) {
      const text = [...row.querySelectorAll("th, .tag")].map((part) => part.textContent);
      row.hidden = !text.join("\n").toLowerCase().includes(wanted) || (flagged && !("flagged" in row.dataset));
    }
    const count = rows.filter((row) => !row.hidden).length;
    listing.querySelector("output").value = count < rows.length ? `${count} of ${rows.length} shown` : "";
  });
  listing.querySelector("thead").addEventListener("click", (event) => {
    const head = event.target.closest(".sort")?.closest("th");
    if (!head) return;
    const sign = head.ariaSort === "ascending" ? -1 : 1;
    for (const other of head.parentNode.cells) other.ariaSort = null;
    head.ariaSort = sign > 0 ? "ascending" : "descending";
    const keyed = rows.map((row) => {
      const cell = row.cells[head.cellIndex];
      return [cell.dataset.v === undefined ? cell.textContent : +(cell.dataset.v || Number.MAX_VALUE), row];
    });
    keyed.sort(([a], [b]) => sign * (typeof a === "string" ? byName(a, b) : a - b));
    body.replaceChildren(...keyed.map(([, row]) => row));
  });
}

document.getElementById("print").addEventListener("click", () => print());
document.getElementById("print-all").addEventListener("click", () => {
  document.querySelectorAll(".person").forEach(unpack);
  document.body.classList.add("everyone");
  print();
});
addEventListener("afterprint", () => document.body.classList.remove("everyone"));
