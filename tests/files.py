"""Make videos, sound and PDFs whose contents are known."""

import io
import textwrap

import av
import numpy as np

from sightwise.media import encoding


def video(frames, rate=10, sound=None, rotation=0):
    """From PIL images, and from samples with their rate."""
    with av.open(buffer := io.BytesIO(), "w", "mp4") as file:
        stream = file.add_stream("libx264", rate, {"preset": "veryfast"})
        stream.set_display_rotation(rotation)
        track = sound and file.add_stream("aac", sound[1], layout="mono")
        for number, image in enumerate(frames):
            if not number:
                stream.codec_context.width, stream.codec_context.height = image.size
            file.mux(stream.encode(av.VideoFrame.from_image(image)))
            if sound:
                part = sound[0][number * sound[1] // rate : (number + 1) * sound[1] // rate]
                if len(part):
                    block = av.AudioFrame.from_ndarray(part[None], "flt", "mono")
                    block.sample_rate = sound[1]
                    file.mux(track.encode(block))
        for each in filter(None, (stream, track)):
            file.mux(each.encode(None))
    return buffer.getvalue()


def tone(seconds, volume=0.5, rate=16_000):
    return (volume * np.sin(np.arange(int(seconds * rate)) * 2765 / rate)).astype(np.float32), rate


def wav(seconds, volume=0.5):
    return encoding.wav(*tone(seconds, volume))


def pdf(pages, trailer=""):
    """A4 pages of 10-point text."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        lines = [line for part in text.split("\n") for line in textwrap.wrap(part, 100) or [""]]
        shown = "".join(f"<{line.encode('ascii', 'replace').hex()}>'" for line in lines[:50])
        body = f"BT/F 10 Tf 14 TL 60 790 Td {shown} ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources{font}"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(body)}>>stream\n{body}\nendstream",
        ]
    text, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF"
    return f"{text}xref\n0 {size}\n{table}{end}".encode()
