"""Turn a Granite checkpoint in safetensors into an 8-bit GGUF file, one tensor at a time."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

Q8_0 = gguf.GGMLQuantizationType.Q8_0
F32 = gguf.GGMLQuantizationType.F32

# Granite's own template gives the same text for a prompt that has a system message. For one
# that has none it adds today's date, so that a verdict could change from one day to the next.
CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|start_of_role|>' + message['role'] + '<|end_of_role|>' }}"
    "{{ message['content'] + '<|end_of_text|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|start_of_role|>assistant<|end_of_role|>{% endif %}"
)


def convert(checkpoint: Path, target: Path) -> None:
    config = _read_json(checkpoint / "config.json")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])
    tensors: dict[str, Any] = {}
    for shard in sorted(checkpoint.glob("*.safetensors")):
        with SafetensorsLocal(shard) as stored:
            tensors.update(stored)

    writer = gguf.GGUFWriter(target, "granite")
    _describe_model(writer, config)
    _describe_tokenizer(writer, checkpoint, config)
    for name, tensor in tensors.items():
        kind = _storage(tensor.shape)
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, kind)
        gguf_name = names.get_name(name, try_suffixes=[".weight"])
        assert gguf_name, f"{name} is not a Granite tensor"
        writer.add_tensor_info(gguf_name, shape, np.dtype(np.uint8), int(np.prod(shape)), kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in track(tensors.items(), "Converting", console=Console(stderr=True)):
            weights = _from_bfloat16(tensor)
            if name.endswith("q_proj.weight"):
                weights = _interleave_rotary_halves(weights, config["num_attention_heads"])
            elif name.endswith("k_proj.weight"):
                weights = _interleave_rotary_halves(weights, config["num_key_value_heads"])
            writer.write_tensor_data(gguf.quantize(weights, _storage(tensor.shape)))
    finally:
        writer.close()


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _storage(shape: tuple[int, ...]) -> gguf.GGMLQuantizationType:
    return Q8_0 if len(shape) == 2 else F32


def _from_bfloat16(tensor: Any) -> NDArray[np.float32]:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    bits = tensor.mmap_bytes().view(np.uint16).astype(np.uint32)
    bits <<= 16
    return np.asarray(bits).view(np.float32).reshape(tensor.shape)


def _interleave_rotary_halves(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """The checkpoint rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    control = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | control
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("refact")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(CHAT_TEMPLATE)
