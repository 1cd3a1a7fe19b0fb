// Profiles and scenes. Whatever replaces or deletes a profile asks first, and can be undone.

import { $, ask, change, chip, element, every, fill, live, toast } from "./common.js";

let profiles = [];
let ties = {}; // each scene's profile

const option = (name) => new Option(name || "No profile", name);
const tie = (name, profile) => change("scenes/tie", { name, profile: profile || null });

async function refresh() {
  let scenes;
  [{ profiles }, { scenes, profiles: ties }] = await Promise.all([ask("profiles"), ask("scenes")]);
  fill($("profiles"), profiles, (name) => {
    const use = element("button", { type: "button", textContent: name, onclick: () => change("profiles/use", { name }) });
    return chip([use], `Delete ${name}`, () => remove(name));
  });
  fill($("scenes"), scenes.map((name) => [name, ties[name], profiles]), ([name, profile]) => {
    const choice = element("select", { ariaLabel: `Profile of ${name}`, onchange: () => tie(name, choice.value).then(refresh) });
    choice.append(...[...new Set(["", ...profiles, profile ?? ""])].map(option));
    choice.value = profile ?? "";
    const forget = () => confirm(`Forget ${name}?`) && change("scenes/forget", { name }).then(refresh);
    return chip([element("span", { textContent: name }), choice], `Forget ${name}`, forget);
  });
  fill($("teach").elements.profile, ["", ...profiles], option);
  show(live.status);
}

function show(status) {
  for (const [id, current] of [["profiles", status?.profile], ["scenes", status?.scene]]) {
    for (const item of $(id).children) item.ariaCurrent = item.firstChild.textContent === current;
  }
  const isHeld = ["user", "chosen_profile"].includes(status?.layer) && status.source !== "tracker";
  $("outranked").hidden = !(isHeld && Object.hasOwn(ties, status.scene) && ties[status.scene]);
}

async function restore(name, scenes = []) {
  if (await change("profiles/restore", { name })) for (const scene of scenes) await tie(scene, name);
  await refresh();
}

async function remove(name) {
  await refresh();
  const users = Object.keys(ties).filter((scene) => ties[scene] === name);
  if (!confirm(`Delete ${name}?${users.length ? ` The scene ${users.join(" and ")} will have no profile.` : ""}`)) return;
  for (const scene of users) await tie(scene, null);
  if (await change("profiles/delete", { name })) toast(`Deleted “${name}”`, () => restore(name, users));
  else for (const scene of users) await ask("scenes/tie", { method: "POST", body: JSON.stringify({ name: scene, profile: name }) });
  await refresh();
}

$("save").onsubmit = async (event) => {
  event.preventDefault();
  await refresh();
  const name = $("save").elements.name.value.trim().replace(/\s+/g, " ");
  if (profiles.includes(name) && !confirm(`Replace ${name} with the present colour?`)) return;
  const answer = await change("profiles/save", { name });
  if (!answer) return;
  $("save").reset();
  toast(`${answer.replaced ? "Replaced" : "Saved"} “${answer.name}”`, answer.replaced && (() => restore(answer.name)));
  await refresh();
};

$("teach").onsubmit = async (event) => {
  event.preventDefault();
  const { name, profile } = $("teach").elements;
  const answer = await change("scenes/teach", { name: name.value, profile: profile.value || null });
  if (!answer || !(profile.value || (await tie(answer.name, null)))) return;
  name.value = "";
  toast(`Taught “${answer.name}”, with ${profile.value ? `the profile “${profile.value}”` : "no profile"}`);
  await refresh();
};

$("teach").elements.name.oninput = ({ target: { value } }) => {
  if (Object.hasOwn(ties, value)) $("teach").elements.profile.value = ties[value] ?? "";
};
$("release").onclick = () => change("auto");
live.listeners.push(show);
every(5000, refresh);
