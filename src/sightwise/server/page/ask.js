// One question about some files, by one method or by two side by side.

import { $, guarded, listOf, tell } from "./dom.js";
import { Panel } from "./evidence.js";
import { onFiles, picture, upload } from "./files.js";
import { events } from "./server.js";

const form = $("#asking");
let loading = Promise.resolve([]);
let running = new AbortController();

async function prepared(file) {
  const { id, url, name, kind } = await upload(file);
  const at = (place) => picture(`uploads/${id}/picture`, place);
  return { name, url, kind, at, ...(kind === "audio" ? {} : await at()) };
}

async function take(files) {
  if (!files.length) return;
  tell("");
  running.abort();
  $("#answers").replaceChildren();
  const images = await (loading = Promise.all([...files].map(prepared)));
  $("#answers").replaceChildren(new Panel(images).node);
  $(".drop span", form).textContent = images.map((image) => image.name).join(", ");
  form.question.focus();
}

async function answer(panel, json, signal) {
  panel.write("");
  try {
    for await (const event of events("ask", { json, signal })) {
      if (event.answer) await panel.show(event.answer);
      else panel.write(event.text);
    }
  } catch (error) {
    panel.write("", false);
    throw error;
  }
}

async function ask() {
  const images = await loading;
  if (!images.length) throw new Error("Add a file first.");
  tell("");
  running.abort();
  running = new AbortController();
  const { question, choices, method, other } = Object.fromEntries(new FormData(form));
  const asked = { images: images.map((image) => image.url), question, choices: listOf(choices, ","), stream: true };
  const methods = [method, other].filter(Boolean);
  const panels = methods.map((name) => new Panel(images, other && $(`option[value="${name}"]`, form).textContent));
  $("#answers").replaceChildren(...panels.map((panel) => panel.node));
  await Promise.all(panels.map((panel, n) => answer(panel, { ...asked, method: methods[n] }, running.signal)));
}

form.addEventListener("submit", guarded(ask));
onFiles($("#view-ask"), form.images, take);
