// The address after # names the view, so that reloading and the back button work.

import "./ask.js";
import { openChat } from "./chat.js";
import { $, guarded, html } from "./dom.js";
import { follow, takeSuffixes } from "./folder.js";
import { browse } from "./runs.js";
import { data } from "./server.js";

async function route() {
  const [asked, id] = location.hash.slice(1).split("/").map(decodeURIComponent);
  const name = ["chat", "folder", "runs"].includes(asked) ? asked : "ask";
  for (const view of document.querySelectorAll("main > section")) view.hidden = view.id !== `view-${name}`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  if (name === "chat") await openChat(id ? encodeURIComponent(id) : undefined);
  if (name === "runs") await browse(id);
  if (name === "folder" && id) await follow(encodeURIComponent(id));
}

async function listMethods() {
  const { methods, default: usual, model, suffixes } = await data("methods");
  takeSuffixes(suffixes);
  $("#model").textContent = model;
  for (const select of document.querySelectorAll(".methods")) {
    const names = methods.filter((name) => name !== usual);
    select.append(...names.map((name) => html("option", { value: name }, name === "default" ? usual : name)));
  }
}

addEventListener("hashchange", guarded(route));
guarded(() => Promise.all([listMethods(), route()]))();
