// A saved conversation: messages, attachments, speech, and what the replies make.

import { $, guarded, html, tell } from "./dom.js";
import { hasBox, onFiles, picture, placeOf, upload } from "./files.js";
import { call, data, events } from "./server.js";

const PLAYERS = { speech: "audio", sound: "audio", video: "video", clip: "video" };
const [form, log] = [$("#saying"), $("#messages")];
let current, running, recorder;
let attached = [];

function thumbnail(id, file, place, caption) {
  const image = html("img", { alt: caption });
  picture(`conversations/${id}/pictures/${file.file}`, place).then(({ preview }) => (image.src = preview), () => {});
  return html("figure", {}, image, html("figcaption", {}, caption));
}

function output(id, { kind, file, name }, plays) {
  const tag = name.endsWith(".m4a") ? "audio" : PLAYERS[kind];
  const node = tag ? html(tag, { controls: "", "aria-label": name }) : html("img", { alt: name });
  const link = html("a", { download: name }, name);
  node.autoplay = plays && kind === "speech";
  guarded(async () => {
    node.src = link.href = URL.createObjectURL(await (await call(`conversations/${id}/files/${file}`)).blob());
  })();
  return html("figure", { class: "made" }, node, html("figcaption", {}, link));
}

function bubble(id, { role, text, files = [], notes = [], sources = [], evidence = [] }, isNew) {
  const attachment = (file) => (file.kind === "audio" ? html("small", {}, file.name) : thumbnail(id, file, {}, file.name));
  const basis = (region) =>
    hasBox(region)
      ? thumbnail(id, sources[region.image], region, placeOf(region))
      : html("blockquote", {}, `${placeOf(region)} ${region.label}`);
  const shown = [...files.map((file) => (role === "user" ? attachment(file) : output(id, file, isNew))), ...evidence.map(basis)];
  return html("article", { class: role },
    html("p", {}, text), shown.length && html("div", { class: "shown" }, shown), notes.map((note) => html("small", {}, note)));
}

async function listSaved() {
  const { conversations } = await data("conversations");
  const option = (one) => html("option", { value: one.id }, one.title);
  $("#saved").replaceChildren(html("option", { value: "" }, "New conversation"), ...conversations.map(option));
  $("#saved").value = current ?? "";
  $("#forget").hidden = !current;
}

export async function openChat(id) {
  if (id !== current) {
    running?.abort();
    const { messages = [] } = id ? await data(`conversations/${id}`) : {};
    current = id;
    log.replaceChildren(...messages.map((message) => bubble(id, message)));
  }
  await listSaved();
}

function showAttached() {
  const remove = (one) => () => ((attached = attached.filter((other) => other !== one)), showAttached());
  const chip = (one) => html("button", { type: "button", "aria-label": `Remove ${one.name}`, onclick: remove(one) }, `${one.name} ×`);
  $("#attached").replaceChildren(...attached.map(chip));
}

async function attach(files) {
  tell("");
  const added = files.map((file) => ({ name: file.name, sent: upload(file) }));
  const refuse = (one) => (error) => ((attached = attached.filter((other) => other !== one)), showAttached(), tell(error.message));
  attached.push(...added);
  form.files.value = "";
  showAttached();
  form.text.focus();
  await Promise.all(added.map((one) => one.sent.catch(refuse(one))));
}

/** What was typed and attached stays in the form until its reply has come. */
async function send(voice) {
  if (running) return running.abort();
  const [text, sending] = [form.text.value, attached];
  if (!(text.trim() || sending.length || voice)) return;
  tell("");
  const pending = [bubble(current, { role: "user", text: text || "…" }), bubble(current, { role: "assistant", text: "" })];
  const writing = $("p", pending[1]);
  writing.setAttribute("aria-busy", true);
  log.append(...pending);
  running = new AbortController();
  [form.send.textContent, form.text.readOnly] = ["Stop", true];
  try {
    const files = (await Promise.all(sending.map((one) => one.sent))).map((file) => file.url);
    const json = { conversation: current, text, files, voice, output: form.output.value, stream: true };
    for await (const event of events("chat", { json, signal: running.signal })) {
      if (!event.messages) writing.textContent = event.text;
      else finish(event, sending);
    }
  } finally {
    for (const node of pending) node.remove();
    [running, form.send.textContent, form.text.readOnly] = [undefined, "Send", false];
  }
}

function finish({ conversation, messages }, sent) {
  log.append(...messages.map((message) => bubble(conversation, message, true)));
  attached = attached.filter((one) => !sent.includes(one));
  form.text.value = "";
  showAttached();
  location.hash = `chat/${(current = conversation)}`;
}

async function record() {
  if (recorder) return recorder.stop();
  if (!navigator.mediaDevices) throw new Error("The microphone works only on localhost, or over HTTPS.");
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
  recorder = new MediaRecorder(stream);
  recorder.addEventListener("dataavailable", guarded(async ({ data: sound }) => {
    for (const track of stream.getTracks()) track.stop();
    [recorder, form.record.textContent] = [undefined, "Speak"];
    await send((await upload(new File([sound], "the voice message"))).url);
  }));
  recorder.start();
  form.record.textContent = "Done";
}

async function forget() {
  if (!confirm("Delete this conversation, with its attachments and outputs?")) return;
  await call(`conversations/${current}`, { method: "DELETE" });
  location.hash = "chat";
}

onFiles($("#view-chat"), form.files, attach);
new ResizeObserver(() => log.children.length && scrollTo(0, document.body.scrollHeight)).observe(log);
form.addEventListener("submit", guarded(() => send()));
form.record.addEventListener("click", guarded(record));
form.text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!running) form.requestSubmit();
});
$("#saved").addEventListener("change", ({ target }) => (location.hash = target.value ? `chat/${target.value}` : "chat"));
$("#forget").addEventListener("click", guarded(forget));
