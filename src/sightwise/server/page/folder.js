// A folder against a list of questions: upload, progress, review and download.

import { $, guarded, html, listOf, shown, tell } from "./dom.js";
import { showRows } from "./rows.js";
import { call, data, pause } from "./server.js";

const [form, view] = [$("#starting"), $("#job")];
let current;
let suffixes = [];

export const takeSuffixes = (known) => (suffixes = known);

const inFolder = (file) => file.webkitRelativePath.split("/").slice(1).join("/");
const chosen = () => [...form.folder.files].filter((f) => suffixes.some((end) => f.name.toLowerCase().endsWith(end)) && !/(^|\/)\./.test(inFolder(f)));

function progress(value, max, text) {
  view.hidden = false;
  Object.assign($("progress", view), { max: max || 1, value });
  $("output", view).value = text;
}

async function start() {
  const files = chosen();
  if (!files.length) throw new Error("Pick a folder that holds images, PDFs or recordings.");
  tell("");
  const { questions, choices, method } = Object.fromEntries(new FormData(form));
  const { id } = await data("jobs", { json: { questions: listOf(questions, "\n"), choices: listOf(choices, ","), method } });
  const refused = [];
  current = id;
  $(".rows", view).replaceChildren();
  for (const [n, file] of files.entries()) {
    progress(n, files.length, `Uploading ${n + 1} of ${files.length}`);
    const path = `jobs/${id}/images?name=${encodeURIComponent(inFolder(file))}`;
    await call(path, { method: "PUT", body: file }).catch((error) => refused.push(error.message));
    if (refused.length) tell(`${refused.length} of ${files.length} left out: ${refused.slice(0, 5).join("; ")}`);
  }
  await call(`jobs/${id}/start`, { method: "POST" });
  location.hash = `folder/${id}`;
}

export async function follow(id) {
  current = id;
  $(".rows", view).replaceChildren();
  for (let job; current === id; await pause(0.5)) {
    job = await data(`jobs/${id}`);
    const failed = job.counts.failed ? `, ${job.counts.failed} failed` : "";
    progress(job.done, job.rows, `${job.done} of ${job.rows} rows${failed}`);
    $("#continue").hidden = job.state === "running" || (job.state === "done" && !failed);
    if (job.error) tell(job.error);
    if (job.state !== "running") return showRows($(".rows", view), `jobs/${id}`, (row) => correction(id, row));
  }
}

function correction(id, row) {
  const input = html("input", { "aria-label": `Right answer for ${row.image}: ${row.question}`, autocomplete: "off" });
  const button = html("button", {}, row.answer ? "Saved" : "Confirm");
  input.value = row.answer ?? (row.prediction === null ? "" : shown(row.prediction));
  input.addEventListener("input", () => (button.textContent = "Save"));
  const onsubmit = async ({ target }) => {
    const next = target.closest("article").nextElementSibling;
    const field = next?.querySelector("input");
    (field ?? next)?.focus();
    field?.select();
    await call(`jobs/${id}/rows/${row.row}`, { method: "PUT", json: { answer: input.value } });
    button.textContent = input.value.trim() ? "Saved" : "Confirm";
  };
  return html("form", { class: "row", onsubmit }, input, button);
}

async function download() {
  const format = $("#format").value;
  const href = URL.createObjectURL(await (await call(`jobs/${current}/table?format=${format}`)).blob());
  html("a", { href, download: `answers.${format}` }).click();
}

async function remove() {
  if (!confirm("Delete this job's uploaded images, answers and corrections?")) return;
  const id = current;
  current = undefined;
  await call(`jobs/${id}`, { method: "DELETE" });
  view.hidden = true;
  location.hash = "folder";
}

async function resume() {
  await call(`jobs/${current}/start`, { method: "POST" });
  await follow(current);
}

form.addEventListener("submit", guarded(start));
form.folder.addEventListener("change", () => ($(".drop span", form).textContent = `${chosen().length} files`));
for (const [id, handler] of Object.entries({ download, delete: remove, continue: resume })) {
  $(`#${id}`).addEventListener("click", guarded(handler));
}
