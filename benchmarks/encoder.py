"""Time the vision encoder on each runtime, and measure how far its features move."""

import copy
import json
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import torch
import transformers
from PIL import Image

from benchmarks import gqa
from benchmarks.measure import describe_cpu, parser
from sightwise.core.settings import DEFAULT_MODEL
from sightwise.engine.graph_encoder import GraphEncoder, import_openvino
from sightwise.engine.hardware import detect
from sightwise.engine.tiles import FusedEncoderLayer

# Each candidate turns a list of float32 layers into a function of [1, patches, width].


class Stack(torch.nn.ModuleList):
    def forward(self, hidden):
        for layer in self:
            hidden = layer(hidden, None)
        return hidden


def plain(layers, dtype):
    layers.to(dtype)
    return lambda hidden: layers(hidden.to(dtype))


def fused(layers, dtype, int8):
    return plain(Stack(FusedEncoderLayer(layer.to(dtype), int8=int8) for layer in layers), dtype)


def graph(layers, int8):
    return GraphEncoder(layers, 1024, 768, int8=int8)


def merged(layers, dtype, share, after=3):
    """After a few layers, a patch shares the updates of the patch that is most like it."""
    layers = Stack(FusedEncoderLayer(layer.to(dtype), int8=True) for layer in layers)

    def encode(hidden):
        (x,) = Stack(layers[:after])(hidden.to(dtype))
        unit = torch.nn.functional.normalize((x - x.mean(0)).float())
        likeness, partner = (unit[1::2] @ unit[::2].T).max(1)
        closest = likeness.topk(int(len(x) * share)).indices
        owner = torch.arange(len(x))
        owner[2 * closest + 1] = 2 * partner[closest]
        kept, group = owner.unique(return_inverse=True)
        means = x[kept].index_reduce(0, group, x, "mean", include_self=False)
        return x + (Stack(layers[after:])(means[None])[0] - means)[None, group]

    return encode


def torchao_int8(layers, dtype, compiled):
    from torchao import quantization

    run = plain(layers, dtype)
    quantization.quantize_(layers, quantization.Int8DynamicActivationInt8WeightConfig())
    if compiled:
        for layer in layers:
            layer.compile(options={"freezing": True})
    return run


def exported(layers, folder):
    path = Path(folder, "encoder.onnx")
    torch.onnx.export(layers, torch.zeros(1, 1024, 768), path, input_names=["x"], dynamo=False)
    return path


def onnx_runtime(layers, int8):
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        path = exported(layers, folder)
        if int8:
            quantize_dynamic(path, path, per_channel=True, op_types_to_quantize=["MatMul"])
        session = onnxruntime.InferenceSession(path, options)
    return lambda hidden: torch.from_numpy(session.run(None, {"x": hidden.numpy()})[0])


def openvino(layers, kind):
    openvino = import_openvino()
    options = {"INFERENCE_PRECISION_HINT": kind, "INFERENCE_NUM_THREADS": torch.get_num_threads()}
    with tempfile.TemporaryDirectory() as folder:
        model = openvino.Core().compile_model(exported(layers, folder), "CPU", options)
    return lambda hidden: torch.from_numpy(model(hidden.numpy())[0])


def candidates() -> dict:
    native = torch.bfloat16 if detect().bf16 else torch.float32
    return {
        "transformers fp32": partial(plain, dtype=torch.float32),
        "transformers bf16": partial(plain, dtype=torch.bfloat16),
        "torchao int8": partial(torchao_int8, dtype=native, compiled=False),
        "torchao int8, compiled": partial(torchao_int8, dtype=native, compiled=True),
        "ONNX Runtime fp32": partial(onnx_runtime, int8=False),
        "ONNX Runtime int8": partial(onnx_runtime, int8=True),
        "OpenVINO from ONNX, fp32": partial(openvino, kind="f32"),
        "OpenVINO from ONNX, bf16": partial(openvino, kind="bf16"),
        "oneDNN layers, fp32": partial(fused, dtype=torch.float32, int8=False),
        "oneDNN layers, bf16": partial(fused, dtype=torch.bfloat16, int8=False),
        "oneDNN layers, int8": partial(fused, dtype=native, int8=True),
        "The same, 25% of patches merged": partial(merged, dtype=native, share=0.25),
        "The same, 50% of patches merged": partial(merged, dtype=native, share=0.5),
        "OpenVINO graph, bf16": partial(graph, int8=False),
        "OpenVINO graph, int8": partial(graph, int8=True),
    }


@torch.no_grad()
def main() -> None:
    args = parser(__doc__).parse_args()
    torch.set_num_threads(args.threads)
    model = transformers.AutoModel.from_pretrained(DEFAULT_MODEL, dtype=torch.float32)
    images = transformers.AutoProcessor.from_pretrained(DEFAULT_MODEL).image_processor
    vision = model.vision_model
    whole = torch.ones(1, 32, 32, dtype=torch.bool)
    inputs = []
    for item in gqa.load(args.data, "tune", 4, 1):
        (tiles,) = images([Image.open(item.image)], return_tensors="pt")["pixel_values"]
        inputs += [vision.embeddings(tiles[index, None], whole) for index in (5, -1)]

    def features(hidden):
        return model.connector(vision.post_layernorm(hidden.float()))

    layers = Stack(vision.encoder.layers)
    exact = torch.cat([features(layers(hidden)) for hidden in inputs])
    print(f"{describe_cpu()}, {args.threads} threads\n")
    print("| Runtime | Seconds per tile | Feature error |\n|---|---|---|")
    args.results.mkdir(parents=True, exist_ok=True)
    for name, build in candidates().items():
        saved = args.results / f"encoder {name}.json"
        if not saved.exists():
            encode = build(copy.deepcopy(layers))
            encode(inputs[0])
            seconds, outputs = [], []
            for hidden in inputs:
                start = time.perf_counter()
                outputs.append(encode(hidden))
                seconds.append(time.perf_counter() - start)
            error = (torch.cat([*map(features, outputs)]) - exact).norm() / exact.norm()
            saved.write_text(json.dumps([median(seconds), float(error)]))
        print("| {} | {:.3f} | {:.3f} |".format(name, *json.loads(saved.read_text())), flush=True)


if __name__ == "__main__":
    main()
