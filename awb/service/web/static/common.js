// Talking to the service, and small helpers. Whatever users typed goes in as text, never as markup.

const TIMEOUT_MS = 5000;
const TOKEN_KEY = `pi-awb ${location.pathname}`;

export const $ = (id) => document.getElementById(id);
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The latest status, or null while the service is away; and who is told of each. */
export const live = { status: null, changes: 0, listeners: [] };

export function tell(status) {
  live.status = status;
  for (const listener of live.listeners) listener(status);
}

export async function ask(name, options = { signal: AbortSignal.timeout(TIMEOUT_MS) }) {
  const token = localStorage.getItem(TOKEN_KEY);
  const response = await fetch(`api/${name}`, { headers: token ? { "X-Token": token } : {}, ...options });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** The answer; or nothing, once the reason has been shown. */
export async function change(name, values = {}) {
  try {
    const answer = await ask(name, { method: "POST", body: JSON.stringify(values) });
    live.changes += 1;
    $("toast").hidden = true;
    if (answer.state) tell(answer);
    return answer;
  } catch (error) {
    toast(error.name === "Error" ? error.message : "the service did not answer: is it running?");
  }
}

/** A link's token replaces the one that this browser has only if it works. */
export async function logIn() {
  const token = location.hash.match(/token=([\w-]+)/)?.[1];
  if (!token) return;
  const answer = await ask("status", { headers: { "X-Token": token } }).catch(() => null);
  if (!answer) return void setTimeout(logIn, 2000);
  history.replaceState(null, "", location.pathname + location.search);
  if (answer.authorised) localStorage.setItem(TOKEN_KEY, token);
  else toast("that link is old: run awb status on the Pi for the present one");
}

export async function every(period_ms, refresh) {
  for (;;) {
    if (!document.hidden) await refresh().catch(() => {}); // the status shows when the service is away
    await pause(period_ms);
  }
}

/** With `undo`, it offers to take back what was just done. */
export function toast(message, undo) {
  setText("message", message);
  Object.assign($("take-back"), { hidden: !undo, onclick: undo });
  $("toast").hidden = false;
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => ($("toast").hidden = true), Math.max(undo ? 15000 : 5000, 70 * message.length));
}

export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text; // or a selection would not last
}

/** Rebuilds a list only when it has changed, so that focus and choices stay. */
export function fill(list, items, make) {
  if (list.dataset.items === JSON.stringify(items)) return;
  const chosen = list.value;
  list.dataset.items = JSON.stringify(items);
  list.replaceChildren(...items.map(make));
  if (items.includes(chosen)) list.value = chosen;
}

/** A list's item: its parts, and a button that removes it. */
export function chip(parts, title, onclick) {
  const item = element("li");
  item.append(...parts, element("button", { type: "button", textContent: "×", title, ariaLabel: title, onclick }));
  return item;
}
