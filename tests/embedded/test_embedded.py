"""The embedded judge, on a Granite checkpoint that is tiny and random but otherwise real."""

import json
import logging
import os
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from harness import embedded
from harness.embedded import DEFAULT_MODEL, engine, models
from harness.errors import JudgeError

gguf = pytest.importorskip("gguf")
hub = pytest.importorskip("huggingface_hub")
hub_settings = pytest.importorskip("huggingface_hub.constants")
pytest.importorskip("xllamacpp")

from harness.embedded import convert, download  # noqa: E402

WIDTH, HEADS, KV_HEADS = 64, 2, 1
CONTROL = ["<|end_of_text|>", "<|start_of_role|>", "<|end_of_role|>"]
SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"enum": ["yes", "no"]}},
    "required": ["verdict"],
    "additionalProperties": False,
}
SHAPE = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": SCHEMA}}


def byte_alphabet():
    """GPT-2's printable stand-ins for the 256 bytes."""
    return [*map(chr, [*range(33, 127), *range(161, 173), *range(174, 256 + 68)])]


def save_bfloat16(path, tensors):
    header, data = {}, b""
    for name, values in tensors.items():
        stored = (values.view(np.uint32) >> 16).astype(np.uint16).tobytes()
        span = [len(data), len(data) + len(stored)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": span}
        data += stored
    head = json.dumps(header).encode()
    path.write_bytes(len(head).to_bytes(8, "little") + head + data)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    vocab = {token: i for i, token in enumerate([*byte_alphabet(), "ĠĠ"])}
    added = [{"content": token, "id": len(vocab) + i} for i, token in enumerate(CONTROL)]
    tokenizer = {"added_tokens": added, "model": {"vocab": vocab, "merges": [["Ġ", "Ġ"]]}}
    size = len(vocab) + len(added)
    config = {
        "vocab_size": size,
        "bos_token_id": len(vocab),
        "eos_token_id": len(vocab),
        "max_position_embeddings": 131072,
        "num_hidden_layers": 1,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KV_HEADS,
        "rms_norm_eps": 1e-5,
        "rope_theta": 1e7,
        "attention_multiplier": 0.015625,
        "embedding_multiplier": 12.0,
        "residual_multiplier": 0.22,
        "logits_scaling": 8.0,
    }
    square, narrow = (WIDTH, WIDTH), (WIDTH * KV_HEADS // HEADS, WIDTH)
    shapes = {
        "embed_tokens": (size, WIDTH),
        "layers.0.input_layernorm": (WIDTH,),
        "layers.0.post_attention_layernorm": (WIDTH,),
        **{f"layers.0.self_attn.{name}_proj": square for name in "qo"},
        **{f"layers.0.self_attn.{name}_proj": narrow for name in "kv"},
        **{f"layers.0.mlp.{name}_proj": square for name in ["gate", "up", "down"]},
    }
    random = np.random.default_rng(0)
    weights = {
        f"model.{name}.weight": random.standard_normal(shape, np.float32)
        for name, shape in shapes.items()
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    save_bfloat16(folder / download.FILES[2], weights)
    save_bfloat16(folder / download.FILES[3], {"model.norm.weight": np.ones(WIDTH, np.float32)})
    model = tmp_path_factory.mktemp("private") / "tiny.gguf"
    convert.convert(folder, model)
    yield SimpleNamespace(checkpoint=folder, model=str(model), weights=weights)
    embedded.unload()


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("JUDGE_LOCAL_THREADS", "1")


@pytest.fixture
def fake_hub(tiny, workdir, monkeypatch):
    """An empty cache on a roomy disk, and a hub that serves the tiny checkpoint."""
    state = SimpleNamespace(fetched=[], models=workdir / "models", free=10**11, offline=False)
    state.snapshot = workdir / "hub" / "repository" / "snapshots" / "commit"

    def fetch(target):
        assert hub_settings.HF_HUB_DISABLE_TELEMETRY
        if state.offline:
            raise ConnectionError("no route")
        state.fetched.append(target.name)
        shutil.copy(tiny.checkpoint / target.name, target)

    monkeypatch.setenv("JUDGE_LOCAL_DIR", str(state.models))
    monkeypatch.setattr(hub_settings, "HF_HUB_CACHE", str(workdir / "hub"))
    monkeypatch.setattr(download, "_fetch", fetch)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: state)
    monkeypatch.setattr(logging.getLogger("harness"), "propagate", True)
    return state


def ask(model, text="Is it right?", **options):
    request = {"messages": [{"role": "user", "content": text}], "temperature": 0, "max_tokens": 1}
    return embedded.complete(model, request | options)


def prompt_tokens(model, text):
    return ask(model, text)["usage"]["prompt_tokens"]


def test_reply_follows_the_schema_and_names_no_folder(tiny, capfd):
    response = ask(tiny.model, response_format=SHAPE, max_tokens=200)
    (choice,) = response["choices"]
    assert json.loads(choice["message"]["content"]) in [{"verdict": "yes"}, {"verdict": "no"}]
    assert choice["finish_reason"] == "stop"
    assert response["model"] == "tiny.gguf"
    assert "private" not in json.dumps(response)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("cap", [1, 3, 8])
def test_a_capped_reply_says_so(tiny, cap):
    response = ask(tiny.model, response_format=SHAPE, max_tokens=cap)
    assert response["choices"][0]["finish_reason"] == "length"


def test_a_reply_that_fills_the_context_is_cut_off_not_shifted(tiny):
    response = ask(tiny.model, "x" * 8170, response_format=SHAPE, max_tokens=100)
    assert response["choices"][0]["finish_reason"] == "length"
    assert response["usage"]["total_tokens"] == engine.CONTEXT_TOKENS


def test_template_adds_only_the_roles(tiny):
    assert prompt_tokens(tiny.model, "abc") == len("<user>abc.\n<assistant>")


def test_each_thread_gets_its_own_reply(tiny):
    with ThreadPoolExecutor(8) as pool:
        counts = list(pool.map(lambda n: prompt_tokens(tiny.model, "x" * n), range(1, 17)))
    assert list(np.diff(counts)) == [1] * 15


def test_shared_prefix_is_not_read_again(tiny):
    ask(tiny.model, "p" * 300 + "one")
    assert (
        ask(tiny.model, "p" * 300 + "two")["usage"]["prompt_tokens_details"]["cached_tokens"] >= 300
    )


@pytest.mark.parametrize("token", CONTROL)
def test_control_tokens_in_graded_text_stay_text(tiny, token):
    assert prompt_tokens(tiny.model, f"a<{token}") > prompt_tokens(tiny.model, "a" * len(token))


@pytest.mark.parametrize(
    "text", ["<answer>[1]</answer>", "{{ x }} {% if %}", "é\u2028\n😀", "a\0b", "<__media__>"]
)
def test_other_text_arrives_unchanged(tiny, text):
    assert prompt_tokens(tiny.model, text) == prompt_tokens(tiny.model, "a" * len(text.encode()))


def test_long_prompt_fails_alone(tiny):
    with pytest.raises(embedded.PromptTooLong, match=r"9,019 tokens.*8,192"):
        ask(tiny.model, "x" * 9000)
    assert ask(tiny.model)["choices"]


def test_killed_worker_is_an_error_and_then_restarts(tiny):
    worker = engine._worker(tiny.model)
    worker.stop()
    with pytest.raises(JudgeError, match="stopped"):
        worker.ask({"messages": []})
    assert ask(tiny.model)["choices"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_interrupted_call_leaves_no_reply_for_the_next(tiny):
    expected = prompt_tokens(tiny.model, "abc")
    threading.Timer(0.05, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        ask(tiny.model, max_tokens=8000, ignore_eos=True)
    assert prompt_tokens(tiny.model, "abc") == expected


def test_conversion_keeps_weights_and_pairs_rotary_rows(tiny):
    stored = {
        tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type)
        for tensor in gguf.GGUFReader(tiny.model).tensors
    }
    one_head = [row for i in range(16) for row in (i, i + 16)]
    rows = {"q": one_head + [row + 32 for row in one_head], "k": one_head, "v": list(range(32))}
    for name, order in rows.items():
        original = tiny.weights[f"model.layers.0.self_attn.{name}_proj.weight"]
        np.testing.assert_allclose(stored[f"blk.0.attn_{name}.weight"], original[order], atol=0.05)


def test_default_model_is_announced_built_once_and_served(fake_hub, caplog):
    with caplog.at_level("INFO", "harness"):
        assert ask(DEFAULT_MODEL)["model"] == DEFAULT_MODEL
        embedded.load(DEFAULT_MODEL)
    assert "5.1 GB" in caplog.text
    assert str(fake_hub.models) in caplog.text
    assert caplog.text.count("small model") == 1
    fake_hub.offline = True
    assert download.default_file().exists()


def test_simultaneous_first_runs_build_once(fake_hub):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: download.default_file(), range(2))
    assert first == second
    assert fake_hub.fetched == download.FILES


def test_interrupted_conversion_leaves_no_model(fake_hub, tiny, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(gguf, "quantize", interrupt)
        download.default_file()
    assert {path.suffix for path in fake_hub.models.iterdir()} <= {".lock", ".download"}
    # kill -9 would have left this behind.
    (fake_hub.models / f"{models.DEFAULT_IDENTITY}.partial").write_bytes(b"GGUF half")
    assert download.default_file().read_bytes() == Path(tiny.model).read_bytes()
    assert {path.suffix for path in fake_hub.models.iterdir()} <= {".lock", ".gguf"}


def test_killed_download_does_not_keep_its_space(fake_hub):
    abandoned = fake_hub.models / f"{models.DEFAULT_IDENTITY}.download" / "shard.incomplete"
    abandoned.parent.mkdir(parents=True)
    abandoned.touch()
    fake_hub.offline = True
    with pytest.raises(JudgeError, match="Check the connection"):
        download.default_file()
    assert not abandoned.exists()


def test_full_disk_is_refused_before_the_download(fake_hub):
    fake_hub.free = 6 * 10**9
    with pytest.raises(JudgeError, match=r"needs 7\.8 GB.*6\.0 GB free"):
        download.default_file()
    assert not fake_hub.fetched


def test_damaged_download(fake_hub, tiny, monkeypatch):
    shutil.copytree(tiny.checkpoint, fake_hub.snapshot)
    os.truncate(fake_hub.snapshot / download.FILES[2], 20_000)
    monkeypatch.setattr(
        hub, "try_to_load_from_cache", lambda _, name, revision: str(fake_hub.snapshot / name)
    )
    with pytest.raises(JudgeError, match=r"damaged.*Delete .*repository and"):
        download.default_file()
    assert not list(fake_hub.models.glob("*.gguf"))


def test_truncated_model(tiny):
    shutil.copy(tiny.model, "cut.gguf")
    os.truncate("cut.gguf", 30_000)
    with pytest.raises(JudgeError, match=r"cut\.gguf: .*corrupted.*delete it"):
        embedded.load("cut.gguf")


def test_missing_system_library(tiny, workdir, monkeypatch):
    message = "libgomp.so.1: cannot open shared object file: No such file or directory"
    (workdir / "xllamacpp.py").write_text(f"raise ImportError({message!r})")
    monkeypatch.setenv("PYTHONPATH", str(workdir))
    Path("any.gguf").write_bytes(b"GGUF")
    with pytest.raises(JudgeError, match="apt-get install libgomp1"):
        embedded.load("any.gguf")


def test_bad_thread_count(monkeypatch):
    monkeypatch.setenv("JUDGE_LOCAL_THREADS", "many")
    Path("any.gguf").write_bytes(b"GGUF")
    with pytest.raises(JudgeError, match="JUDGE_LOCAL_THREADS is 'many'"):
        embedded.load("any.gguf")
