// An answer over its images. A box lights up with the words that name it, and they with it.

import { html, shown, sureness, svg } from "./dom.js";
import { hasBox, placeOf } from "./files.js";

const BOX_IN_TEXT = String.raw`(?: \[(\d+), (\d+), (\d+), (\d+)\])?`;

const keyOf = ({ image, page, time }) => [image, page, time].join();
const frame = ({ preview, width, height }, name) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name }, svg("image", { href: preview, width, height }));

export class Panel {
  constructor(images, title) {
    this.files = images;
    this.frames = images.map((file) => (file.preview ? frame(file, file.name) : html("p", {}, html("small", {}, file.name))));
    this.text = html("p", { class: "answer", "aria-live": "polite" });
    this.more = html("div", {});
    const heading = title && html("h2", {}, title);
    this.node = html("article", {}, html("div", { class: "frames" }, this.frames), html("div", {}, heading, this.text, this.more));
  }

  write(text, isBusy = true) {
    this.text.textContent = text;
    this.text.classList.toggle("long", text.length > 80);
    this.text.setAttribute("aria-busy", isBusy);
  }

  async show(answer) {
    const { explanation, error, status } = answer;
    const frames = await this.#framesOf(answer.evidence.filter(hasBox));
    const evidence = answer.evidence.filter((region) => hasBox(region) && region.label !== placeOf(region));
    const quotes = answer.evidence.filter((region) => !hasBox(region) && "time" in region);
    this.write(status === "answered" ? shown(answer.prediction) : `(${status})`, false);
    this.boxes = evidence.map((region) => ({ region, node: this.#draw(region, frames.get(keyOf(region))), words: [] }));
    const why = explanation && html("p", { class: "why" }, this.#linked(explanation));
    const unnamed = Map.groupBy(this.boxes.filter((box) => !box.words.length), (box) => box.region.label);
    const labels = [...unnamed].flatMap(([label, boxes]) => [this.#word(label, boxes), " "]);
    this.more.replaceChildren(
      ...[why, ...quotes.map((said) => html("blockquote", {}, `${placeOf(said)} ${said.label}`)), unnamed.size && html("p", {}, labels), error && html("p", {}, error), details(answer)].filter(Boolean),
    );
  }

  /** A document or a video gives way to the pages or frames that the answer rests on. */
  async #framesOf(regions) {
    const frames = new Map();
    for (const region of regions.filter((one, n) => regions.findIndex((r) => keyOf(r) === keyOf(one)) === n)) {
      const [file, first, place] = [this.files[region.image], this.frames[region.image], placeOf(region)];
      const own = place ? frame(await file.at(region), `${file.name}, ${place}`) : first;
      frames.set(keyOf(region), own);
      if (!place) continue;
      first.before(html("figure", {}, own, html("figcaption", {}, place)));
      first.setAttribute("hidden", "");
    }
    return frames;
  }

  #draw({ label, polygon, box: [x, y, right, bottom] }, frame) {
    const size = Math.max(frame.viewBox.baseVal.width, frame.viewBox.baseVal.height) / 28;
    const outline = polygon
      ? svg("polygon", { points: polygon.join(" ") })
      : svg("rect", { x, y, width: right - x, height: bottom - y });
    const name = svg("text", { x: x + size / 4, y: y + size, "font-size": size }, label);
    const own = () => this.boxes.filter((box) => box.node === node);
    const node = svg("g", { class: "box", onpointerenter: () => this.#light(own()), onpointerleave: () => this.#light([]) }, outline, name);
    return frame.appendChild(node);
  }

  /** A name followed by a box means that box, and a bare name all that have it. */
  #linked(text) {
    const names = [...new Set(this.boxes.map((box) => box.region.label))].filter(Boolean);
    if (!names.length) return [text];
    const escaped = names.sort((a, b) => b.length - a.length).map((name) => name.replace(/[^\w\s]/g, "\\$&"));
    const parts = [];
    let end = 0;
    for (const found of text.matchAll(new RegExp(String.raw`\b((${escaped.join("|")})(?:e?s)?)\b${BOX_IN_TEXT}`, "gi"))) {
      const [whole, word, name, ...corners] = found;
      const named = this.boxes.filter((box) => box.region.label.toLowerCase() === name.toLowerCase());
      const exact = named.filter((box) => box.region.box.every((corner, n) => Math.abs(corner - corners[n]) <= 1));
      parts.push(text.slice(end, found.index), this.#word(word, exact.length ? exact : named));
      end = found.index + whole.length;
    }
    return [...parts, text.slice(end)];
  }

  #word(text, boxes) {
    const [on, off] = [() => this.#light(boxes), () => this.#light([])];
    const node = html("mark", { tabindex: 0, onpointerenter: on, onfocus: on, onpointerleave: off, onblur: off }, text);
    for (const box of boxes) box.words.push(node);
    return node;
  }

  #light(boxes) {
    for (const node of this.node.querySelectorAll(".lit")) node.classList.remove("lit");
    for (const node of boxes.flatMap((box) => [box.node, ...box.words])) node.classList.add("lit");
  }
}

function details({ confidence, calibrated, steps }) {
  const basis = calibrated ? "calibrated on labelled photos" : "the model's own figure, not calibrated";
  const step = ({ name, model, prompt, reply, seconds, cached }) =>
    html("li", {},
      html("b", {}, name), html("small", {}, ` ${model}, ${cached ? "cached" : `${seconds} s`}`),
      prompt && html("pre", {}, prompt), html("pre", { class: "reply" }, reply.trim().slice(0, 2000)));
  return html("details", {},
    html("summary", {}, [sureness(confidence), `${steps.length} step${steps.length === 1 ? "" : "s"}`].filter(Boolean).join(" · ")),
    html("p", {}, confidence === null ? "The model gives no basis for a confidence." : `The confidence is ${basis}.`),
    html("ol", {}, steps.map(step)));
}
