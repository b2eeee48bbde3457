"""Check that fp32 writes what `generate` writes, and what the default precision costs."""

from benchmarks import gqa
from benchmarks.measure import describe_cpu, measure, parser


def main() -> None:
    args = parser(__doc__).parse_args()
    warm_up = gqa.load(args.data, "tune", 1, 1)

    def replies(name: str, items: list[gqa.Item], **settings) -> list[str]:
        return measure(args, name, settings, items, warm_up)["replies"]

    print(f"{describe_cpu()}\n\n| Detail | Questions | Same text as `generate` |\n|---|---|---|")
    for detail, images, per_image in (("low", 30, 6), ("full", 10, 2)):
        items = gqa.load(args.data, "report", images, per_image)
        ours = replies("sightwise", items, detail=detail, precision="fp32")
        theirs = replies("transformers", items, detail=detail, dtype="float32", batch=1)
        print(f"| {detail} | {len(items)} | {count_equal(ours, theirs)} |", flush=True)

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


def count_equal(ours: list[str], theirs: list[str]) -> int:
    return sum(a == b for a, b in zip(ours, theirs, strict=True))


if __name__ == "__main__":
    main()
