// Pointing at the picture: a grey card to balance on, a part to ignore, or the only part to use.

import { $, change, chip, element, fill, live, setText, toast } from "./common.js";

const PATCH = 0.04; // of the picture's width
const KEY_STEP = 0.02;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HINTS = {
  card: "Tap something grey or white to balance on it",
  mask: "Drag over the part to ignore",
  region: "Drag over the only part to use",
};

let tool = "card";
let at = [0.5, 0.5]; // the pointer, or the keyboard's cross
let corner = null; // where a rectangle was begun
let tapped = null; // the card's area, and the gains that it gave

const within = (value, most = 1) => Math.min(Math.max(value, 0), most);
const rectangle = () => [0, 1].map((i) => Math.min(corner[i], at[i])).concat([0, 1].map((i) => Math.abs(corner[i] - at[i])));

function place(node, area) {
  node.hidden = !area;
  area?.forEach((value, i) => (node.style[["left", "top", "width", "height"][i]] = `${100 * value}%`));
  return node;
}

function choose(name) {
  [tool, corner] = [name, null];
  $("viewer").dataset.tool = tool;
  for (const id of ["mask", "region"]) $(id).ariaPressed = tool === id;
  if (name !== "card") $("viewer").focus();
  move(at);
  if (live.status) show(live.status);
}

function move(point) {
  at = point.map((value) => within(value));
  place($("cross"), at);
  place($("drawing"), corner && rectangle());
}

function point({ clientX, clientY }) {
  const box = $("picture").getBoundingClientRect();
  move([(clientX - box.x) / box.width, (clientY - box.y) / box.height]);
}

async function balance() {
  const size = [PATCH, within((PATCH * $("picture").width) / $("picture").height)];
  const grey = [...at.map((value, axis) => within(value - size[axis] / 2, 1 - size[axis])), ...size];
  const answer = await change("balance", { grey });
  if (!answer) return;
  tapped = { area: grey, gains: `${answer.gains}` };
  show(answer);
}

function finish() {
  const [area, drawn] = [rectangle(), tool];
  if (Math.min(area[2], area[3]) < KEY_STEP / 2) return; // a tap marks one corner, and the next the other
  choose("card");
  change("settings", drawn === "mask" ? { mask: [...(live.status.settings.mask ?? []), area] } : { region: area });
}

function show(status) {
  if (!status) return;
  const { mask = [], region } = status.settings;
  const areas = [...mask.map((area, i) => [`Mask ${i + 1}`, area, { mask: mask.filter((_, j) => j !== i) }])];
  if (region) areas.push(["Region", region, { region: null }]);
  fill($("outlines"), areas, ([name, area]) => place(element("span", { textContent: name, className: name.split(" ")[0] }), area));
  fill($("areas"), areas, ([name, , rest]) => chip([element("span", { textContent: name })], `Remove ${name}`, () => change("settings", rest)));
  place($("patch"), status.source === "card" && `${status.gains}` === tapped?.gains ? tapped.area : null);
  $("hint").hidden = !status.authorised || (tool === "card" && status.source === "card");
  setText("hint", HINTS[tool]);
}

live.listeners.push(show);
choose("card");
for (const id of ["mask", "region"]) $(id).onclick = () => choose(tool === id ? "card" : id);

$("viewer").onpointerdown = (event) => {
  point(event);
  if (tool === "card") return;
  corner ??= at;
  $("viewer").setPointerCapture(event.pointerId);
};
$("viewer").onpointermove = (event) => corner && point(event);
$("viewer").onpointerup = () => {
  $("viewer").dataset.drew = corner ? "yes" : "";
  if (corner) finish();
};
$("viewer").onclick = ({ detail }) => {
  if (!live.status?.authorised) return toast($("login").textContent);
  if (detail && $("viewer").dataset.drew) return;
  if (tool === "card") balance();
  else if (corner) finish();
  else corner = at;
};
$("viewer").onkeydown = (event) => {
  if (event.key === "Escape") choose("card");
  if (!ARROWS[event.key]) return;
  event.preventDefault();
  move(at.map((value, axis) => value + KEY_STEP * ARROWS[event.key][axis]));
};
