// Send a file once, and fetch the pictures that the server makes of it.

import { guarded } from "./dom.js";
import { call, data, dataUrl } from "./server.js";

const clock = (seconds) => new Date(1000 * seconds).toISOString().slice(11, 19).replace(/^00:0?/, "");
export const hasBox = ({ box }) => box[2] > box[0];

/** A frame's time is rounded up, to stay in its scene. */
export function placeOf(region) {
  if (region.page) return `page ${region.page}`;
  return "time" in region ? clock(hasBox(region) ? Math.ceil(region.time) : region.time) : "";
}

export const upload = (file) => data(`uploads?name=${encodeURIComponent(file.name)}`, { body: file });

/** Fetched here, since an <img> can't send the key. */
export async function picture(path, { page, time } = {}) {
  const response = await call(`${path}?${page ? `page=${page}` : time === undefined ? "" : `time=${time}`}`);
  const [width, height] = response.headers.get("X-Image-Size").split(" ");
  return { preview: await dataUrl(await response.blob()), width, height };
}

/** Calls `take` with the files that are picked, dropped on a view, or pasted while it shows. */
export function onFiles(view, input, take) {
  input.addEventListener("change", guarded(() => take([...input.files])));
  document.addEventListener("paste", guarded((event) => view.hidden || take([...event.clipboardData.files])));
  view.addEventListener("dragover", (event) => event.preventDefault());
  view.addEventListener("drop", guarded((event) => (event.preventDefault(), take([...event.dataTransfer.files]))));
}
