// The live picture. We read the stream ourselves, since an <img> never says that its stream has been cut.

import { $, pause } from "./common.js";

const SILENCE_MS = 8000; // the service repeats its picture every 2 s

async function draw(jpeg) {
  const [bitmap, canvas] = [await createImageBitmap(jpeg), $("picture")];
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0);
  $("viewer").style.setProperty("--aspect", bitmap.width / bitmap.height);
  $("lost").hidden = true;
  bitmap.close();
}

/** Returns when the page is hidden, so that the Pi can stop encoding. */
async function follow(response, heard) {
  const reader = response.body.getReader();
  let bytes = new Uint8Array();
  while (!document.hidden) {
    const { value, done } = await reader.read();
    if (done) throw new Error("the stream has ended");
    heard();
    const joined = new Uint8Array(bytes.length + value.length);
    joined.set(bytes);
    joined.set(value, bytes.length);
    bytes = joined;
    let newest = null;
    for (;;) {
      const head = /^[^]*?Content-Length: (\d+)[^]*?\r\n\r\n/.exec(String.fromCharCode(...bytes.subarray(0, 200)));
      const end = head && head[0].length + +head[1];
      if (!head || bytes.length < end) break;
      [newest, bytes] = [bytes.subarray(head[0].length, end), bytes.subarray(end)];
    }
    if (newest) await draw(new Blob([newest]));
  }
}

export async function watch() {
  for (; ; await pause(1000)) {
    if (document.hidden) continue;
    const [stop, timer] = [new AbortController(), {}];
    const heard = () => (clearTimeout(timer.id), (timer.id = setTimeout(() => stop.abort(), SILENCE_MS)));
    try {
      heard();
      const stream = await fetch("stream", { signal: stop.signal });
      // Snapshots stand in while there is no stream, as when it has too many viewers.
      await (stream.ok ? follow(stream, heard) : draw(await (await fetch("snapshot", { signal: stop.signal })).blob()));
    } catch {
      $("lost").hidden = false;
    }
    stop.abort();
  }
}
