"""Read the print on a page, with the PP-OCR models that come with RapidOCR."""

from functools import cache
from importlib.resources import files
from typing import Any

from cachetools import LRUCache, cached

from sightwise.core.media import Media
from sightwise.engine.hardware import detect

_PARTS = {"Det": "PP-OCRv6_det_small.onnx", "Rec": "PP-OCRv6_rec_small.onnx"}


@cached(LRUCache(4096), key=lambda page: page.digest)
def read_print(page: Media) -> str:
    return "\n".join(_reader()(page.decode()).txts or ())


@cache
def _reader() -> Any:
    from rapidocr import EngineType, RapidOCR

    # With its paths given, it downloads nothing.
    options: dict[str, Any] = {
        f"{part}.model_path": str(files("rapidocr") / "models" / name)
        for part, name in _PARTS.items()
    }
    if (hardware := detect()).onednn and hardware.bf16:  # Twice as fast as ONNX Runtime there.
        from sightwise.engine.graph_encoder import import_openvino

        import_openvino()
        options |= {f"{part}.engine_type": EngineType.OPENVINO for part in _PARTS}
        options["EngineConfig.openvino.inference_precision_hint"] = "bf16"
    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False, **options})
