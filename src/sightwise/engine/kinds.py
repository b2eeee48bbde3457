"""Tell what a checkpoint does from its config, without loading transformers."""

from pathlib import Path

from sightwise.core.errors import ModelError
from sightwise.core.request import Kind
from sightwise.engine.checkpoints import BRIDGES, LOCATOR, base_folder, read_json

_BY_TYPE: dict[str, Kind] = {
    "owlvit": "finder",
    "owlv2": "finder",
    LOCATOR: "finder",
    "whisper": "transcriber",
    "siglip": "matcher",
    "sam": "segmenter",
    "sam2": "segmenter",
    "sam2_video": "segmenter",
}
_UNUSED_COCO_IDS = {"0", "12", "26", "29", "30", "45", "66", "68", "69", "71", "83"}


def read_kind(folder: Path) -> tuple[Kind, str, tuple[str, ...]]:
    """Its kind, its model type and, for a detector, its classes."""
    folder = base_folder(folder)
    if not (config := read_json(folder / "config.json")):
        raise ModelError(f"the config.json in {folder} is missing or empty")
    family, architecture = config.get("model_type", ""), " ".join(config.get("architectures") or ())
    if family in _BY_TYPE:
        return _BY_TYPE[family], family, ()
    if "ForObjectDetection" in architecture:
        return "detector", family, _classes(config.get("id2label", {}))
    if "BlipForQuestionAnswering" in architecture:
        return "vqa", family, ()
    if (folder / BRIDGES).is_dir():
        return "omni", family, ()
    if (folder / "sentence_bert_config.json").is_file():
        return "embedder", family, ()
    sees = any("vision" in key or "image" in key for key in config)
    return "vision" if sees or any(folder.glob("*processor_config.json")) else "text", family, ()


def _classes(names: dict[str, str]) -> tuple[str, ...]:
    """COCO's long list names some, such as hat and door, that no image of it was labelled with."""
    is_coco = (names.get("1"), names.get("90")) == ("person", "toothbrush")
    return tuple(name for key, name in names.items() if not (is_coco and key in _UNUSED_COCO_IDS))
