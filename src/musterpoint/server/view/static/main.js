// Signing in, and moving between the views.

import { complain, json } from "./api.js";
import { cuesView } from "./cues.js";
import { debriefView } from "./debrief.js";
import { $ } from "./dom.js";
import { hostedView } from "./hosted.js";
import { watchView } from "./watch.js";

function start(catalogue) {
  $("version").textContent = catalogue.version;
  const debrief = debriefView(catalogue);
  const views = {
    watch: watchView(catalogue, debrief),
    cues: cuesView(catalogue),
    debrief,
    hosted: hostedView(catalogue, debrief),
  };
  const route = () => {
    const asked = location.hash.slice(1);
    const current = Object.hasOwn(views, asked) ? asked : "watch";
    complain("");
    for (const [name, view] of Object.entries(views)) {
      $(`${name}-view`).hidden = name !== current;
      document.querySelector(`nav [href="#${name}"]`).ariaCurrent = name === current ? "page" : null;
      (name === current ? view.enter : view.leave)?.();
    }
  };
  addEventListener("hashchange", route);
  route();
}

async function connect() {
  let catalogue;
  try {
    catalogue = await json("catalogue");
  } catch (error) {
    if (error.code !== "unauthorized") return complain(error.message);
    complain(sessionStorage.getItem("token") ? "That is not this server’s token." : "");
    sessionStorage.removeItem("token");
    $("sign-in").hidden = false;
    return $("sign-in").elements.token.select();
  }
  $("sign-in").hidden = true;
  start(catalogue);
}

addEventListener("submit", event => event.preventDefault());
$("sign-in").addEventListener("submit", ({ target }) => {
  sessionStorage.setItem("token", target.elements.token.value.trim());
  connect();
});
connect();
