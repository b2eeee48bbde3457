"""Choose a device and number formats from what this machine has."""

from dataclasses import dataclass
from functools import cache

import torch

from sightwise.core.errors import ModelError
from sightwise.core.settings import Precision


@dataclass(frozen=True)
class Hardware:
    device: str
    bf16: bool
    """Whether it has bfloat16 instructions; emulating them is slower than float32."""
    onednn: bool = False
    """Whether oneDNN's x86 matrix kernels can run."""
    amx: bool = False


@dataclass(frozen=True)
class Plan:
    hardware: Hardware
    dtype: torch.dtype
    int8_vision: bool = False
    int8_text: bool = False


@cache
def detect() -> Hardware:
    if torch.cuda.is_available():
        return Hardware("cuda", torch.cuda.is_bf16_supported(including_emulation=False))
    if torch.backends.mps.is_available():
        return Hardware("mps", torch.backends.mps.is_macos_or_newer(14, 0))
    flags = torch.cpu.get_capabilities()
    # torch's own level can be capped below the chip's, through ATEN_CPU_CAPABILITY.
    level = torch.backends.cpu.get_cpu_capability()
    return Hardware(
        "cpu",
        bf16=level == "AVX512" and bool(flags.get("avx512_bf16")),
        onednn=level in ("AVX2", "AVX512") and torch.backends.mkldnn.is_available(),
        amx=level == "AVX512" and bool(flags.get("amx_bf16")),
    )


def choose(precision: Precision, hardware: Hardware, *, int8_proven: bool) -> Plan:
    """`int8_proven` says that int8's accuracy was measured on real weights of this family."""
    native = torch.bfloat16 if hardware.bf16 else torch.float32
    if precision == "fp32":
        return Plan(hardware, torch.float32)
    if precision == "bf16":
        return Plan(hardware, torch.bfloat16)
    if precision == "int8":
        if not hardware.onednn:
            raise ModelError("int8 needs an x86 CPU with AVX2 and no GPU; use --precision auto")
        return Plan(hardware, native, int8_vision=True, int8_text=True)
    int8 = int8_proven and hardware.onednn
    return Plan(hardware, native, int8_vision=int8, int8_text=int8 and not hardware.bf16)
