// Shows the service's status, and sends it changes. Whatever users typed goes in as text, never as markup.

import { drawHistogram, drawHistory } from "./charts.js";

const PATCH = 0.04; // of the picture's width
const TIMEOUT_MS = 5000;
const SLIDER_REST_MS = 1500;
const TOKEN_KEY = `pi-awb ${location.pathname}`;

const $ = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const signed = (tint) => `${tint < -0.00005 ? "−" : "+"}${Math.abs(tint).toFixed(4)}`;

let status = null;
let changes = 0; // a status that was asked for before a change is out of date
let slidAt = -Infinity;

// Talking to the service

function logIn() {
  const token = location.hash.match(/token=([\w-]+)/)?.[1];
  if (!token) return;
  localStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, "", location.pathname + location.search);
}

async function ask(name, options = { signal: AbortSignal.timeout(TIMEOUT_MS) }) {
  const token = localStorage.getItem(TOKEN_KEY);
  const response = await fetch(`api/${name}`, { ...options, headers: token ? { "X-Token": token } : {} });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** The answer; or nothing, once the reason has been shown. */
async function change(name, values = {}) {
  try {
    const answer = await ask(name, { method: "POST", body: JSON.stringify(values) });
    changes += 1;
    if (answer.state) showStatus(answer);
    return answer;
  } catch (error) {
    toast(error.name === "Error" ? error.message : "the service did not answer: is it running?");
  }
}

async function every(period_ms, refresh) {
  for (;;) {
    if (!document.hidden) await refresh().catch(() => {}); // the status shows when the service is away
    await new Promise((resolve) => setTimeout(resolve, period_ms));
  }
}

// Showing

function toast(message) {
  Object.assign($("toast"), { textContent: message, hidden: false });
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => ($("toast").hidden = true), Math.max(5000, 70 * message.length));
}

function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text; // or a selection would not last
}

function showState(state, reason, mayChange) {
  setText("state", state);
  setText("reason", reason);
  $("state").dataset.state = state;
  document.body.classList.toggle("frozen", state === "offline" || state === "stalled");
  for (const control of document.querySelectorAll("fieldset, #viewer, .switch button")) control.disabled = !mayChange;
}

function whoSets({ state, reason, layer, profile, scene }) {
  const setters = {
    configuration: "Set in the configuration",
    configured_profile: `Profile ${profile}, from the configuration`,
    day_night: `Profile ${profile}, for the time of day`,
    scene: `Scene ${scene}: profile ${profile}`,
    chosen_profile: `Profile ${profile}`,
  };
  return (state === "manual" && setters[layer]) || reason;
}

function showStatus(latest) {
  const { gains, temperature_k: kelvin, tint, state, source, layer } = (status = latest);
  const isHeld = !["tracker", "patch"].includes(source) && !["scene", "day_night"].includes(layer);
  showState(state, whoSets(status), status.authorised);
  setText("camera", `${status.camera} · ${status.sensor}`);
  setText("kelvin", kelvin ? `${Math.round(kelvin / 10) * 10}` : "–");
  setText("unit", "K");
  setText("tint", kelvin ? signed(tint) : "–");
  setText("gains", gains.map((gain) => gain.toFixed(2)).join(" · "));
  setText("confidence", `${Math.round(100 * status.estimate.confidence)}%`);
  $("auto").setAttribute("aria-pressed", !isHeld);
  $("lock").setAttribute("aria-pressed", isHeld);
  $("login").hidden = status.authorised;
  $("hint").hidden = !status.authorised || isHeld;
  $("sliders").hidden = !kelvin;
  if (source !== "card") $("patch").hidden = true;
  if (kelvin && performance.now() - slidAt > SLIDER_REST_MS) {
    $("kelvin-slider").value = kelvin;
    $("tint-slider").value = tint;
    showSliders(Math.round(kelvin / 10) * 10, tint);
  }
  const problems = [...(status.problems ?? []).filter((text) => !status.advice.includes(text)), status.advice].filter(Boolean);
  fill($("problems"), problems, (textContent) => element("li", { textContent }));
  markCurrent();
}

function showSliders(kelvin, tint) {
  setText("kelvin-output", `${kelvin} K`);
  setText("tint-output", signed(tint));
}

/** Rebuilds a list only when it has changed, so that focus and choices stay. */
function fill(list, items, make) {
  if (list.dataset.items === JSON.stringify(items)) return;
  list.dataset.items = JSON.stringify(items);
  list.replaceChildren(...items.map(make));
}

function chip(label, verb, address) {
  const name = label.textContent;
  const remove = element("button", { type: "button", textContent: "×", title: `${verb} ${name}` });
  remove.setAttribute("aria-label", remove.title);
  remove.onclick = () => confirm(`${remove.title}?`) && change(address, { name }).then(refreshLists);
  const item = element("li");
  item.append(label, remove);
  return item;
}

function markCurrent() {
  for (const [id, current] of [["profiles", status?.profile], ["scenes", status?.scene]]) {
    for (const item of $(id).children) item.setAttribute("aria-current", item.firstChild.textContent === current);
  }
}

async function refreshLists() {
  const [{ profiles }, { scenes }] = await Promise.all([ask("profiles"), ask("scenes")]);
  fill($("profiles"), profiles, (name) => {
    const onclick = () => change("profiles/use", { name });
    return chip(element("button", { type: "button", textContent: name, onclick }), "Delete", "profiles/delete");
  });
  fill($("scenes"), scenes, (name) => chip(element("span", { textContent: name }), "Forget", "scenes/forget"));
  fill($("teach").elements.profile, ["", ...profiles], (name) => new Option(name || "No profile", name));
  markCurrent();
}

async function refreshStatus() {
  const before = changes;
  try {
    const latest = await ask("status");
    if (!status) watch();
    if (changes === before) showStatus(latest);
    fitPicture();
  } catch (error) {
    status = null;
    showState("offline", error.name === "Error" ? error.message : "the service is not answering; still trying", false);
  }
}

// The picture

/** A hidden page takes no stream, so the Pi can stop encoding. */
function watch(address = "stream") {
  if (document.hidden) $("picture").removeAttribute("src");
  else $("picture").src = `${address}?t=${Date.now()}`;
}

function fitPicture() {
  const { naturalWidth: width, naturalHeight: height } = $("picture");
  if (height) $("viewer").style.setProperty("--aspect", width / height);
}

// Snapshots stand in while there is no stream, as when pictures are too large for the encoder.
function watchAgain({ type }) {
  fitPicture();
  clearTimeout(watchAgain.timer);
  if (!$("picture").src.includes("/stream?")) watchAgain.timer = setTimeout(() => watch(), 2000);
  else if (type === "error") watch("snapshot");
}

async function balanceOnTap(event) {
  const box = $("picture").getBoundingClientRect();
  const size = [PATCH, Math.min((PATCH * box.width) / box.height, 1)];
  const isKey = event.detail === 0;
  const centre = isKey ? [0.5, 0.5] : [(event.clientX - box.x) / box.width, (event.clientY - box.y) / box.height];
  const grey = [...centre.map((at, axis) => Math.min(Math.max(at - size[axis] / 2, 0), 1 - size[axis])), ...size];
  if (!(await change("balance", { grey }))) return;
  ["left", "top", "width", "height"].forEach((side, i) => ($("patch").style[side] = `${100 * grey[i]}%`));
  $("patch").hidden = false;
}

// Calibrating

function showCalibration({ available, kept, proposal }) {
  $("calibration").hidden = !available;
  $("uncalibrate").hidden = !kept;
  setText("calibrated", kept ? `${kept} kept` : "");
  if (!proposal || !status?.authorised) return $("proposal").close();
  if ($("proposal").open) return;
  $("comparison").src = `calibration.png?t=${Date.now()}`;
  setText("summary", `${proposal.summary}.`);
  $("proposal").showModal();
}

/** These take seconds, so the button says so and takes no second press. */
async function calibrate(button, address, values) {
  const label = button.textContent;
  Object.assign(button, { textContent: "Working…", disabled: true });
  const answer = await change(`calibration/${address}`, values);
  Object.assign(button, { textContent: label, disabled: false });
  showCalibration(answer ?? { ...(await ask("calibration")), proposal: null });
}

function propose(event) {
  event.preventDefault();
  const { target, preset } = Object.fromEntries(new FormData(event.target));
  calibrate(event.submitter, "propose", { target, preset: preset || null });
}

// Controls

/** One request at a time, always with the latest values. */
async function slide() {
  const read = () => ({ temperature_k: +$("kelvin-slider").value, tint: +$("tint-slider").value });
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

function onSubmit(form, address, done) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const answer = await change(address, Object.fromEntries(new FormData(form)));
    if (!answer) return;
    form.reset();
    toast(`${answer.replaced ? "Replaced" : done} “${answer.name}”`);
    await refreshLists();
  };
}

logIn();
addEventListener("hashchange", logIn);
document.addEventListener("visibilitychange", () => watch());
$("picture").onload = $("picture").onerror = watchAgain;
$("viewer").onclick = balanceOnTap;
$("auto").onclick = () => change("auto");
$("lock").onclick = () => change("lock");
$("sliders").oninput = slide;
onSubmit($("save"), "profiles/save", "Saved");
onSubmit($("teach"), "scenes/teach", "Taught");
$("calibrate").onsubmit = propose;
$("keep").onclick = () => calibrate($("keep"), "keep");
$("undo").onclick = $("proposal").oncancel = () => calibrate($("undo"), "undo");
$("uncalibrate").onclick = () => confirm("Undo the last calibration?") && calibrate($("uncalibrate"), "undo");

every(500, refreshStatus);
every(5000, refreshLists);
every(2000, async () => showCalibration(await ask("calibration")));
every(1000, async () => drawHistogram($("histogram"), await ask("histogram")));
every(4000, async () => drawHistory($("history"), $("history-key"), await ask("history")));
