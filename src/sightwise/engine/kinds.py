"""Tell what a checkpoint does from its config, without loading transformers."""

import json
from pathlib import Path

from sightwise.core.errors import ModelError, one_line
from sightwise.core.request import Kind

_BY_TYPE: dict[str, Kind] = {
    "owlvit": "finder",
    "owlv2": "finder",
    "sam": "segmenter",
    "sam2": "segmenter",
    "sam2_video": "segmenter",
}


def read_kind(folder: Path) -> tuple[Kind, str, tuple[str, ...]]:
    """Its kind, its model type and, for a detector, its classes."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
        family, architecture = (
            config.get("model_type", ""),
            " ".join(config.get("architectures") or ()),
        )
    except (OSError, ValueError, AttributeError) as error:
        raise ModelError(f"can't read the config in {folder}: {one_line(error)}") from None
    if family in _BY_TYPE:
        return _BY_TYPE[family], family, ()
    if "ForObjectDetection" in architecture:
        return "detector", family, tuple(config.get("id2label", {}).values())
    if "BlipForQuestionAnswering" in architecture:
        return "vqa", family, ()
    sees = any("vision" in key or "image" in key for key in config)
    return "vision" if sees or any(folder.glob("*processor_config.json")) else "text", family, ()
