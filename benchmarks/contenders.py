"""The programs under test. Each loads once, then answers lists of questions."""

import base64
import csv
import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from benchmarks.gqa import MAX_TOKENS, Item
from sightwise.core.settings import DEFAULT_MODEL


class Sightwise:
    """The whole of `sightwise run`: a table goes in, and a table comes out."""

    def __init__(self, detail: str, precision: str = "auto") -> None:
        self.options = {"detail": detail, "precision": precision}
        self.description = f"sightwise {version('sightwise')}, --precision {precision}"

    def answer(self, items: list[Item]) -> list[str]:
        import sightwise

        with tempfile.TemporaryDirectory() as folder:
            os.environ["SIGHTWISE_HOME"] = folder
            table, output = Path(folder, "in.csv"), Path(folder, "out.jsonl")
            write_table(table, items)
            sightwise.run(
                table, output, raw=True, cache=False, max_tokens=MAX_TOKENS, **self.options
            )
            return [json.loads(line)["prediction"] or "" for line in output.open()]

    def close(self) -> None:
        pass


class Transformers:
    """A plain `generate` loop."""

    def __init__(self, detail: str, dtype: str, batch: int) -> None:
        import transformers

        transformers.logging.disable_progress_bar()
        self.processor = transformers.AutoProcessor.from_pretrained(DEFAULT_MODEL)
        self.processor.tokenizer.padding_side = "left"
        self.processor.image_processor.do_image_splitting = detail == "full"
        self.model = transformers.AutoModelForImageTextToText.from_pretrained(
            DEFAULT_MODEL, dtype=dtype
        )
        self.batch = batch
        self.description = f"transformers {version('transformers')}, {dtype}, batch {batch}"

    def answer(self, items: list[Item]) -> list[str]:
        starts = range(0, len(items), self.batch)
        return [reply for i in starts for reply in self._generate(items[i : i + self.batch])]

    def _generate(self, items: list[Item]) -> list[str]:
        from PIL import Image

        chats = [
            [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": i.prompt}]}]
            for i in items
        ]
        inputs = self.processor(
            text=self.processor.apply_chat_template(chats, add_generation_prompt=True),
            images=[[Image.open(item.image).convert("RGB")] for item in items],
            padding=True,
            return_tensors="pt",
        ).to(dtype=self.model.dtype)
        ids = self.model.generate(**inputs, do_sample=False, max_new_tokens=MAX_TOKENS)
        return self.processor.batch_decode(
            ids[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )

    def close(self) -> None:
        pass


class LlamaServer:
    """Each slot takes one image's questions in a row, so that its prompt cache always hits."""

    def __init__(
        self,
        detail: str,
        server: str,
        model: str,
        mmproj: str,
        threads: int,
        flash: str,
        slots: int,
    ) -> None:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        flags = f"-t {threads} -tb {threads} -fa {flash} -np {slots} -c {2048 * slots} -cram 0"
        files = ["-m", model, "--mmproj", mmproj]
        self.process = subprocess.Popen(
            [server, *files, *flags.split(), "--host", "127.0.0.1", "--port", str(port)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.url, self.slots, self.detail = f"http://127.0.0.1:{port}", slots, detail
        build = self._wait_until_ready()["build_info"]
        self.description = f"llama-server {build}, {Path(mmproj).name}, {flags}"

    def answer(self, items: list[Item]) -> list[str]:
        images = [list(group) for _, group in groupby(items, lambda item: item.image)]

        def work(slot: int) -> dict[Item, str]:
            mine = images[slot :: self.slots]
            return {item: self._ask(item, slot) for group in mine for item in group}

        with ThreadPoolExecutor(self.slots) as pool:
            replies = {k: v for part in pool.map(work, range(self.slots)) for k, v in part.items()}
        return [replies[item] for item in items]

    def _ask(self, item: Item, slot: int) -> str:
        url = "data:image/jpeg;base64," + base64.b64encode(Path(item.image).read_bytes()).decode()
        content = [
            {"type": "image_url", "image_url": {"url": url}},
            {"type": "text", "text": item.prompt},
        ]
        body = {
            "messages": [{"role": "user", "content": content}],
            "max_tokens": MAX_TOKENS,
            "temperature": 0,
            "cache_prompt": True,
            "id_slot": slot,
        }
        reply = self._call("/v1/chat/completions", json.dumps(body).encode())
        # A tile is 64 tokens, and a question under 60.
        if (reply["usage"]["prompt_tokens"] < 130) != (self.detail == "low"):
            raise SystemExit(
                f"this mmproj doesn't tile as --detail {self.detail}: {reply['usage']}"
            )
        return reply["choices"][0]["message"]["content"]

    def _call(self, path: str, body: bytes | None = None) -> dict:
        request = urllib.request.Request(
            self.url + path, body, {"Content-Type": "application/json"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def _wait_until_ready(self) -> dict:
        while self.process.poll() is None:
            try:
                return self._call("/props")
            except OSError:
                time.sleep(0.1)
        raise SystemExit(f"llama-server stopped: {' '.join(self.process.args)}")

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


CONTENDERS = {"sightwise": Sightwise, "transformers": Transformers, "llama.cpp": LlamaServer}


def write_table(path: Path, items: list[Item]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["image", "question", "answer"])
        writer.writerows(asdict(item).values() for item in items)
