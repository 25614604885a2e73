"""Generates text with GPT-2 on a simulated IPU. The weights, the KV cache and the loop all stay on the chip.

pip install huggingface_hub safetensors "tokenizers>=1"
python gpt2.py "The best way to understand a chip is" --tokens 20
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ipusim as ipu
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file


@dataclass
class Model:
    weights: dict[str, NDArray[Any]]
    layers: int
    heads: int
    epsilon: float

    @staticmethod
    def open(folder: Path) -> "Model":
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        stored = load_file(folder / "model.safetensors")
        weights = {name.removeprefix("transformer."): values for name, values in stored.items()}
        return Model(weights, config["n_layer"], config["n_head"], config["layer_norm_epsilon"])


class Decoder:
    """Builds the work for one token, at a `position` that only the device knows."""

    def __init__(self, model: Model, length: int, dtype: str) -> None:
        self.model = model
        self.dtype = dtype
        self.length = length
        self.width = model.weights["wte.weight"].shape[1]
        self.position = self.zeros("position", "uint32", [1])
        # A row for each position. Those that are still to come are masked, but must not hold NaN.
        self.caches = [
            [self.zeros(f"{kind} {layer}", dtype, [length, self.width]) for kind in ("keys", "values")]
            for layer in range(model.layers)
        ]

    @staticmethod
    def zeros(name: str, dtype: str, shape: list[int]) -> ipu.Tensor:
        variable = ipu.variable(name, dtype, shape)
        ipu.map_linearly(variable)
        variable[...] = 0
        return variable

    def weight(self, name: str) -> ipu.Tensor:
        return ipu.constant(self.model.weights[name], self.dtype)

    def norm(self, x: ipu.Tensor, name: str) -> ipu.Tensor:
        return ipu.layer_norm(x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"), self.model.epsilon)

    def dense(self, x: ipu.Tensor, name: str) -> ipu.Tensor:
        matrix = ipu.constant(self.model.weights[f"{name}.weight"].T, self.dtype)
        return matrix @ x + self.weight(f"{name}.bias")

    def attention(self, x: ipu.Tensor, layer: int, is_past: ipu.Tensor) -> ipu.Tensor:
        heads = self.model.heads
        query, *rows = self.dense(x, f"h.{layer}.attn.c_attn").reshape(3, self.width)
        with ipu.scope("cache"):
            for cache, row in zip(self.caches[layer], rows, strict=True):
                ipu.dynamic_update(cache, row[None], self.position, dims=[0])
        keys, values = (cache.reshape(self.length, heads, -1) for cache in self.caches[layer])
        scores = (keys.transpose(1, 0, 2) @ query.reshape(heads, -1, 1))[..., 0]
        scale = (self.width // heads) ** -0.5
        shares = ipu.softmax(ipu.fuse(lambda s: ipu.select(is_past, s * scale, -np.inf), scores))
        mixed = values.transpose(1, 2, 0) @ shares[..., None]
        return self.dense(mixed.flatten(), f"h.{layer}.attn.c_proj")

    def advance(self, token: ipu.Tensor) -> ipu.Tensor:
        """Takes in one token, and returns the last layer's state for it."""
        with ipu.scope("embedding"):
            places = ipu.constant(self.model.weights["wpe.weight"][: self.length], self.dtype)
            x = (ipu.multi_slice(self.weight("wte.weight"), token) + ipu.multi_slice(places, self.position))[0]
            is_past = ipu.constant(range(self.length), "uint32") <= self.position
        for layer in range(self.model.layers):
            with ipu.scope("attention"):
                x = x + self.attention(self.norm(x, f"h.{layer}.ln_1"), layer, is_past)
            with ipu.scope("feed-forward"):
                wide = ipu.gelu_tanh(self.dense(self.norm(x, f"h.{layer}.ln_2"), f"h.{layer}.mlp.c_fc"))
                x = x + self.dense(wide, f"h.{layer}.mlp.c_proj")
        self.position += 1
        return x

    def choose(self, state: ipu.Tensor) -> ipu.Tensor:
        """The likeliest next token."""
        with ipu.scope("logits"):
            # A second copy of the embeddings, laid out for a product and not for lookups.
            logits = self.weight("wte.weight") @ self.norm(state, "ln_f")
        with ipu.scope("arg-max"):
            return ipu.arg_max(logits[None])


def generate(model: Model, prompt: list[int], count: int, dtype: str = "float32", **machine: Any) -> ipu.Result:
    """Runs the prompt through the model, and then writes `count` tokens to the stream `tokens`."""
    with ipu.Graph(**machine) as graph:
        decoder = Decoder(model, len(prompt) + count - 1, dtype)
        token = decoder.zeros("token", "uint32", [1])
        state = decoder.zeros("state", dtype, [decoder.width])
        # Both loops call one copy of the layers' code.
        advance = ipu.function(lambda: ipu.copy(decoder.advance(token), state))
        with ipu.repeat(len(prompt) - 1):
            token[0] = ipu.read_stream("prompt", "uint32", [])
            ipu.call(advance)
        token[0] = ipu.read_stream("prompt")
        start = ipu.cycle_stamp()
        with ipu.repeat(count):
            ipu.call(advance)
            token[...] = decoder.choose(state)
            ipu.write_stream("tokens", token[0])
        ipu.output("generating", ipu.cycle_stamp(start))
    return graph.compile().run({"prompt": prompt})


def reference(model: Model, prompt: list[int], count: int) -> list[int]:
    """The same tokens from NumPy, which keeps no cache and reads the whole text again for each."""
    weights = model.weights

    def norm(x: Any, name: str) -> Any:
        unit = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + model.epsilon)
        return unit * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def dense(x: Any, name: str) -> Any:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    text = list(prompt)
    for length in range(len(prompt), len(prompt) + count):
        x = weights["wte.weight"][text] + weights["wpe.weight"][:length]
        for layer in (f"h.{number}" for number in range(model.layers)):
            packed = dense(norm(x, f"{layer}.ln_1"), f"{layer}.attn.c_attn")
            q, k, v = packed.reshape(length, 3, model.heads, -1).transpose(1, 2, 0, 3)
            scores = np.where(np.tri(length, dtype=bool), q @ k.swapaxes(1, 2) / q.shape[-1] ** 0.5, -np.inf)
            shares = np.exp(scores - scores.max(-1, keepdims=True))
            mixed = shares / shares.sum(-1, keepdims=True) @ v
            x = x + dense(mixed.swapaxes(0, 1).reshape(length, -1), f"{layer}.attn.c_proj")
            h = dense(norm(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc")
            x = x + dense(h / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h**3))), f"{layer}.mlp.c_proj")
        text.append(int(np.argmax(weights["wte.weight"] @ norm(x[-1], "ln_f"))))
    return text[len(prompt) :]


def describe(result: ipu.Result) -> str:
    """The rate at which it generated, and where the whole run's cycles went."""
    target = result.summary["target"]
    low, high = result["generating"].tolist()
    cycles = (high << 32 | low) / len(result["tokens"])
    lines = [
        f"{target['clock_ghz'] * 1e9 / cycles:,.0f} tokens a second on {target['name']}: {cycles:,.0f} cycles each",
        f"The fullest tile holds {result.summary['memory']['max_tile_bytes'] / target['tile_bytes']:.0%} of its room",
        f"\n{'With the prompt':18}{'cycles':>12}{'share':>8}{'compute':>10}{'exchange':>10}{'sync':>10}",
    ]
    scopes = result.profile.tables["scopes"]
    for row, name in enumerate(scopes["name"]):
        phases = [scopes[f"cycles_{phase}"][row] for phase in ("compute", "exchange", "sync")]
        total = sum(phases)
        split = "".join(f"{part / max(total, 1):10.0%}" for part in phases)
        lines.append(f"{name or 'the rest':18}{total:12,}{total / result.cycles:8.0%}{split}")
    return "\n".join(lines)


def main() -> None:
    from huggingface_hub import snapshot_download
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompt", nargs="?", default="The best way to understand a chip is")
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a folder, or a name on Hugging Face")
    parser.add_argument("--half", action="store_true", help="compute in float16, which may choose other tokens")
    parser.add_argument("--target", default="mk2", help="a preset or a target file")
    parser.add_argument("--profile", metavar="FILE", help="save a profile for `ipusim report`")
    options = parser.parse_args()

    folder = Path(options.model)
    if not folder.is_dir():
        files = ["config.json", "model.safetensors", "tokenizer.json"]
        folder = Path(snapshot_download(options.model, allow_patterns=files))
    model = Model.open(folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    prompt = tokenizer.encode(options.prompt).ids
    longest = len(model.weights["wpe.weight"])
    if not prompt or not 1 <= options.tokens <= longest - len(prompt):
        parser.error(f"it takes a prompt and at least one token to generate, and at most {longest} tokens in all")

    result = generate(model, prompt, options.tokens, "float16" if options.half else "float32", target=options.target)
    tokens = result["tokens"].tolist()
    print(tokenizer.decode(prompt + tokens), describe(result), sep="\n\n")
    if options.profile:
        result.profile.save(options.profile)
    expected = reference(model, prompt, options.tokens)
    if tokens != expected:
        sys.exit(f"\nNumPy, in float32, goes on otherwise: {tokenizer.decode(expected)!r}")
    print("\nNumPy chooses the same tokens.")


if __name__ == "__main__":
    main()
