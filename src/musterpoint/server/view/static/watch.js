// Choosing a simulated drill, and playing, pausing and scrubbing it.

import { jobs, json, limit } from "./api.js";
import { $, capital, clock, named, offer, worded } from "./dom.js";
import { Stage } from "./stage.js";

const MIXED = [["trained", 2], ["novice", 1], ["expert", 1]];

export function watchView(catalogue, debrief) {
  const form = $("watch-form");
  const fields = form.elements;
  const run = jobs($("watch-view"));
  let stage = null;
  let shown = null;
  let frame = 0;

  offer(fields.scenario, worded(catalogue.scenarios));
  const profiles = catalogue.profiles.map(({ name }) => [name, `All ${name}`]);
  offer(fields.mix, [["", "Mixed experience"], ...profiles]);
  offer(fields.alarms_of, [["", "This site"], ...named(catalogue.sites)]);
  fields.crew.max = limit(catalogue, "view_crew");

  function seek(time) {
    stage.show(time);
    $("scrub").value = time;
    $("scrub").ariaValueText = clock(time);
  }

  function pause() {
    cancelAnimationFrame(frame);
    frame = 0;
    $("play").textContent = "Play";
  }

  function play() {
    if (stage.time >= stage.drill.duration) seek(0);
    let before = null;
    const tick = now => {
      // A tab in the background gets no frames; it must not leap ahead on its return.
      const passed = Math.min((now - (before ?? now)) / 1000, 0.25);
      before = now;
      seek(Math.min(stage.time + passed * $("speed").value, stage.drill.duration));
      if (stage.time < stage.drill.duration) frame = requestAnimationFrame(tick);
      else pause();
    };
    frame = requestAnimationFrame(tick);
    $("play").textContent = "Pause";
  }

  function load() {
    if (!form.reportValidity()) return;
    const mix = fields.mix.value ? [[fields.mix.value, 1]] : MIXED;
    const asked = {
      scenario: fields.scenario.value,
      crew: fields.crew.valueAsNumber,
      seed: fields.seed.valueAsNumber,
      alarms_of: fields.alarms_of.value,
      mix: mix.map(([profile, share]) => ({ profile, share })),
    };
    run(() => json("view/playback", asked), drill => {
      pause();
      shown = asked;
      stage = new Stage(drill, catalogue.sites.find(site => site.name === drill.site));
      $("scrub").max = Math.ceil(drill.duration);
      seek(0);
      const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
      if (!still && !$("watch-view").hidden) play();
    });
  }

  const toggle = () => stage && (frame ? pause() : play());
  form.onchange = load;
  $("play").onclick = toggle;
  $("scrub").oninput = ({ target }) => {
    pause();
    if (stage) seek(Math.min(target.valueAsNumber, stage.drill.duration));
  };
  addEventListener("keydown", event => {
    const taken = event.target.matches("a, button, select, [type=number]");
    if (event.key !== " " || taken || $("watch-view").hidden) return;
    event.preventDefault();
    toggle();
  });
  $("watch-debrief").onclick = () => {
    const asked = shown;
    if (asked) debrief.open(capital(stage.drill.title), () => json("view/debrief", asked));
  };
  return { enter: () => stage || load(), leave: pause };
}
