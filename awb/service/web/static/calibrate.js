// Calibrating the lens or the colours: see before and after, then keep or undo.

import { $, ask, change, every, live, setText } from "./common.js";

function showCalibration({ available, kept, proposal }) {
  $("calibration").hidden = !available;
  $("uncalibrate").hidden = !kept;
  setText("calibrated", kept ? `${kept} kept` : "");
  if (!proposal || !live.status?.authorised) return $("proposal").close();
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

$("calibrate").onsubmit = propose;
$("keep").onclick = () => calibrate($("keep"), "keep");
$("undo").onclick = $("proposal").oncancel = () => calibrate($("undo"), "undo");
$("uncalibrate").onclick = () => confirm("Undo the last calibration?") && calibrate($("uncalibrate"), "undo");
every(2000, async () => showCalibration(await ask("calibration")));
