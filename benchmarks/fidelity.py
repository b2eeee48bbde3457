"""Check that fp32 writes what `generate` writes, and what the default precision costs."""

from dataclasses import replace
from pathlib import Path

from PIL import Image

from benchmarks import gqa
from benchmarks.measure import describe_cpu, measure, parser
from sightwise.media.loading import load_image


def main() -> None:
    args = parser(__doc__).parse_args()
    warm_up = gqa.load(args.data, "tune", 1, 1)

    def replies(name: str, items: list[gqa.Item], **settings) -> list[str]:
        return measure(args, name, settings, items, warm_up)["replies"]

    print(f"{describe_cpu()}\n\n| Detail | Questions | Same on equal pixels | On equal files |")
    print("|---|---|---|---|")
    for detail, images, per_image in (("low", 30, 6), ("full", 10, 2)):
        items = gqa.load(args.data, "report", images, per_image)
        ours = replies("sightwise", items, detail=detail, precision="fp32")
        plain = {"detail": detail, "dtype": "float32", "batch": 1}
        from_files = replies("transformers", items, **plain)
        copies = {item: copy for item in items if (copy := in_srgb(item, args.results))}
        again = dict(zip(copies, replies("transformers", [*copies.values()], **plain), strict=True))
        from_pixels = [
            again.get(item, reply) for item, reply in zip(items, from_files, strict=True)
        ]
        counts = (count_equal(ours, theirs) for theirs in (from_pixels, from_files))
        print("| {} | {} | {} | {} |".format(detail, len(items), *counts), flush=True)

    print("\n| Detail | Questions | fp32 accuracy | Default accuracy | Same text |")
    print("|---|---|---|---|---|")
    every = gqa.load_split(args.data, "report")
    half = {item.image for item in gqa.load(args.data, "report", 20, 1)}
    for detail, items in (("low", every), ("full", [i for i in every if i.image in half])):
        exact, fast = (
            replies("sightwise", items, detail=detail, precision=kind) for kind in ("fp32", "auto")
        )
        print(
            f"| {detail} | {len(items)} | {gqa.accuracy(exact, items):.1f} "
            f"| {gqa.accuracy(fast, items):.1f} | {count_equal(exact, fast) / len(items):.1%} |",
            flush=True,
        )


def in_srgb(item: gqa.Item, folder: Path) -> gqa.Item | None:
    """The item on a converted copy, if its photo has a colour profile, which Pillow ignores."""
    seen = load_image(item.image).decode()
    if seen.tobytes() == Image.open(item.image).convert("RGB").tobytes():
        return None
    seen.save(copy := folder / f"{Path(item.image).stem}.png")
    return replace(item, image=str(copy))


def count_equal(ours: list[str], theirs: list[str]) -> int:
    return sum(a == b for a, b in zip(ours, theirs, strict=True))


if __name__ == "__main__":
    main()
