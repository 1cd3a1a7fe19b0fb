// Shows the service's status, and sets the colour by hand.

import "./areas.js";
import "./calibrate.js";
import "./lists.js";
import { drawHistogram, drawHistory } from "./charts.js";
import { $, ask, change, element, every, fill, live, logIn, setText, tell, toast } from "./common.js";
import { watch } from "./picture.js";

const SLIDER_REST_MS = 1500;
const SWIPE_PX = 8;

const signed = (tint) => `${tint < -0.00005 ? "−" : "+"}${Math.abs(tint).toFixed(4)}`;

let slidAt = -Infinity;
let touch = null; // a finger on a slider: where it began, and whether it is sliding or scrolling

function showState(state, reason, mayChange) {
  setText("state", state);
  setText("reason", reason);
  $("state").dataset.state = state;
  $("frozen").hidden = state !== "offline" && state !== "stalled";
  for (const control of document.querySelectorAll("fieldset, .switch button")) control.disabled = !mayChange;
  $("viewer").ariaDisabled = !mayChange;
}

function whoSets({ state, reason, source, layer, profile, scene }) {
  const setters = {
    configuration: "Set in the configuration",
    configured_profile: `Profile ${profile}, from the configuration`,
    day_night: `Profile ${profile}, for the time of day`,
    scene: `Scene ${scene}: profile ${profile}`,
    chosen_profile: `Profile ${profile}`,
    user: source === "card" ? "Held on the card that you tapped" : "Held at the colour that you set",
  };
  return state === "manual" ? [setters[layer], ...reason.split("; ").slice(1)].join("; ") : reason;
}

function showStatus(status) {
  if (!status) return;
  const { gains, source, layer, settings } = status;
  const isTracked = source === "tracker" || source === "patch";
  const isAutomatic = isTracked || layer === "scene" || layer === "day_night";
  const kelvin = settings.temperature_k ?? Math.round(status.temperature_k / 10) * 10;
  const tint = settings.temperature_k ? (settings.tint ?? 0) : status.tint;
  showState(isAutomatic && status.state === "manual" ? "auto" : status.state, whoSets(status), status.authorised);
  setText("camera", `${status.camera} · ${status.sensor}`);
  setText("kelvin", kelvin ? `${Math.round(kelvin)}` : "");
  setText("unit", kelvin ? "K" : "No kelvin");
  setText("tint", kelvin ? signed(tint) : "–");
  setText("gains", gains.map((gain) => gain.toFixed(2)).join(" · "));
  setText("confidence", `${Math.round(100 * status.confidence)}%`);
  $("confidence").parentNode.hidden = !isTracked;
  $("auto").ariaPressed = isAutomatic;
  $("lock").ariaPressed = !isAutomatic;
  $("login").hidden = status.authorised;
  $("sliders").hidden = $("tint").parentNode.hidden = !kelvin;
  $("no-kelvin").hidden = !!kelvin;
  if (kelvin && !touch && performance.now() - slidAt > SLIDER_REST_MS) {
    $("kelvin-slider").value = kelvin;
    $("tint-slider").value = tint;
    showSliders(Math.round(kelvin), tint);
  }
  const problems = [...(status.problems ?? []).filter((text) => !status.advice.includes(text)), status.advice];
  fill($("problems"), problems.filter(Boolean), (textContent) => element("li", { textContent }));
}

function showSliders(kelvin, tint) {
  setText("kelvin-output", `${kelvin} K`);
  setText("tint-output", signed(tint));
}

async function refreshStatus() {
  const before = live.changes; // a status that was asked for before a change is out of date
  try {
    const latest = await ask("status");
    if (live.changes === before) tell(latest);
  } catch (error) {
    tell(null);
    showState("offline", error.name === "Error" ? error.message : "the service is not answering; still trying", false);
  }
}

/** One request at a time, always with the latest values. */
async function slide() {
  const read = () => ({ temperature_k: +$("kelvin-slider").value, tint: +$("tint-slider").value });
  if (touch && touch.is !== "sliding") return void (touch.hasInput = true);
  showSliders(...Object.values(read()));
  slidAt = performance.now();
  if (slide.busy) return;
  slide.busy = true;
  for (let sent; sent !== slidAt; ) {
    sent = slidAt;
    await change("settings", read());
  }
  slide.busy = false;
}

/** A slider jumps to a finger at once, but the finger may only be scrolling the page. */
function followFinger({ type, changedTouches: [{ screenX: x, screenY: y }] }) {
  if (type === "touchstart") return void (touch = { x, y });
  if (!touch) return;
  const [across, down] = [Math.abs(x - touch.x), Math.abs(y - touch.y)];
  if (!touch.is && Math.max(across, down) > SWIPE_PX) touch.is = across > down ? "sliding" : "scrolling";
  if (type === "touchmove") return;
  const isMeant = type === "touchend" && touch.hasInput && touch.is !== "scrolling";
  touch = null;
  if (isMeant) slide();
  else showStatus(live.status);
}

/** Only a page that came by HTTPS may use the newer clipboard. */
async function copyGains(event) {
  event.preventDefault();
  const line = (await ask("syntax"))[$("program").value];
  Object.assign($("line"), { value: line, hidden: false }).select();
  toast(document.execCommand("copy") ? `Copied ${line}` : "Copy the line that is selected");
}

live.listeners.push(showStatus);
addEventListener("hashchange", logIn);
$("auto").onclick = () => change("auto");
$("lock").onclick = () => change("lock");
$("sliders").oninput = slide;
for (const step of ["start", "move", "end", "cancel"]) {
  $("sliders").addEventListener(`touch${step}`, followFinger, { passive: true, capture: true });
}
$("copy").onsubmit = copyGains;
$("download").onclick = () => ($("download").download = `${live.status?.camera}-${Date.now()}.jpg`);

await logIn();
watch();
every(500, refreshStatus);
every(5000, async () => fill($("program"), Object.keys(await ask("syntax")), (name) => new Option(name)));
every(1000, async () => drawHistogram($("histogram"), await ask("histogram")));
every(4000, async () => drawHistory($("history"), await ask("history")));
