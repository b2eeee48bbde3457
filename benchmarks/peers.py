"""Time sightwise beside transformers and llama.cpp, on the same weights, prompts and tiling."""

import argparse
from dataclasses import dataclass, replace

from benchmarks import gqa
from benchmarks.measure import describe_cpu, measure, parser


@dataclass(frozen=True)
class Work:
    per_image: int
    detail: str
    images: int


WORKS = (Work(6, "full", 5), Work(1, "full", 10), Work(18, "low", 12))


def fastest(args: argparse.Namespace, name: str, candidates: list[dict], work: Work) -> dict:
    """Give a peer its best settings, found on other images than those that are reported."""
    warm_up, *trial = gqa.load(args.data, "tune", 1 + work.images, work.per_image)
    trial = [item for item in trial if item.image != warm_up.image]
    return max(candidates, key=lambda c: measure(args, name, c, trial, [warm_up])["rate"])


def transformers_settings(args: argparse.Namespace, detail: str) -> dict:
    dtypes = [{"detail": "low", "dtype": d, "batch": 1} for d in ("float32", "bfloat16")]
    best = fastest(args, "transformers", dtypes, Work(2, "low", 2)) | {"detail": detail}
    sizes, trial = (
        ((1, 6, 18), Work(18, "low", 1)) if detail == "low" else ((1, 3), Work(3, "full", 1))
    )
    return fastest(args, "transformers", [best | {"batch": size} for size in sizes], trial)


def llama_settings(args: argparse.Namespace, detail: str, encoders: list[str]) -> dict:
    base = {"server": args.llama_server, "model": args.gguf, "threads": args.threads}
    candidates = [
        base | {"detail": detail, "mmproj": encoder, "flash": flash, "slots": 1}
        for encoder in encoders
        for flash in ("on", "off")
    ]
    trial = Work(18, "low", 4) if detail == "low" else Work(6, "full", 1)
    best = fastest(args, "llama.cpp", candidates, trial)
    several = [best | {"slots": slots} for slots in (1, 2, 4) if slots <= 2 * trial.images]
    return fastest(args, "llama.cpp", several, replace(trial, images=max(2, trial.images)))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--llama-server", help="a build for this CPU; omit to skip llama.cpp")
    arguments.add_argument("--gguf", help="the language model, as Q8_0")
    arguments.add_argument("--mmproj", nargs="+", help="vision encoders; the fastest is used")
    arguments.add_argument("--mmproj-one-tile", nargs="+", help="the same, for --detail low")
    arguments.add_argument(
        "--works",
        type=int,
        nargs="+",
        choices=range(len(WORKS)),
        default=range(len(WORKS)),
        help="places in WORKS",
    )
    args = arguments.parse_args()
    if args.llama_server and not (args.gguf and args.mmproj):
        arguments.error("--llama-server needs --gguf and --mmproj")

    print(f"{describe_cpu()}, {args.threads} threads")
    warm_up = gqa.load(args.data, "tune", 1, 1)
    for work in (WORKS[place] for place in args.works):
        items = gqa.load(args.data, "report", work.images, work.per_image)
        settings = {
            "sightwise": {"detail": work.detail},
            "transformers": transformers_settings(args, work.detail),
        }
        encoders = args.mmproj_one_tile if work.detail == "low" else args.mmproj
        if args.llama_server and encoders:
            settings["llama.cpp"] = llama_settings(args, work.detail, encoders)
        results = [measure(args, name, own, items, warm_up) for name, own in settings.items()]
        print(f"\n{work.images} images x {work.per_image} questions, --detail {work.detail}\n")
        print(
            "| Program | Questions/s | sightwise is | Peak GB | Accuracy |\n|---|---|---|---|---|"
        )
        for result in results:
            print(
                f"| {result['description']} | {result['rate']:.3f} "
                f"| {results[0]['rate'] / result['rate']:.2f}x | {result['peak_gigabytes']:.2f} "
                f"| {gqa.accuracy(result['replies'], items):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
