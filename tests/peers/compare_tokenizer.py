"""Ids and text against the tokenizers package: for real models, and for small ones with every supported step."""

import copy
import ctypes
import json
import random
import unicodedata
from ctypes import c_int32, c_size_t, c_void_p
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from tests.peers.binding import Gpu, options

RECORDED = Path(__file__).parent.parent / "tokenizer"

TEXTS = [
    "",
    " ",
    "Hello, world! It's 2024; we'll pay $1,234.56, THEY'RE told.",
    "Café naïve façade Ångström cafe\u0301 Straße İstanbul Tiếng Việt",
    "你好，世界。日本語のテキスト 한국어 ١٢٣ ½ Ⅷ ५६",
    "👩‍👩‍👧‍👦 🇫🇷 😀😀 ❤️ 👍🏽",
    "a  b   c    d\t\te \n\n f\r\n" + " " * 70 + "g \u00a0\u3000h\u180e \u180ei\u0085 \x1c  ",
    "def f(x):\n    return x ** 2  # \0\x04\x7f\n",
    "<|endoftext|> a<|im_start|>user\n <s>b </s>  <mask>  c <|im_end",
    "a" * 5000 + " " + "ab" * 3000 + "." * 3000,
]


def random_texts(count: int) -> list[str]:
    """Pieces of the texts above, among any characters of Unicode 14, which is the version that PCRE2 10.40 knows."""
    chance = random.Random(0)
    pool = "".join(TEXTS[:-1])
    assigned = [chr(code) for code in range(0x1FB00) if unicodedata.category(chr(code)) not in ("Cn", "Cs")]
    if unicodedata.unidata_version != "14.0.0":
        assigned = [letter for letter in assigned if unicodedata.ucd_3_2_0.category(letter) != "Cn"]

    def piece() -> str:
        start = chance.randrange(len(pool))
        return chance.choice([pool[start : start + chance.randrange(16)], chance.choice(assigned), " ", "the"])

    return ["".join(piece() for _ in range(chance.randrange(24))) for _ in range(count)] + ["a".join(assigned)]


def take(gpu: Gpu, pointer: int, size: int) -> bytes:
    copied = ctypes.string_at(pointer, size)
    gpu.raw(None, "free", c_void_p(pointer))
    return copied


def encode(gpu: Gpu, ours: c_void_p, text: str, plain: bool) -> list[int]:
    count = c_size_t()
    flags = options(no_template=c_int32(plain), special_as_text=c_int32(plain))
    ids = gpu.pointer("tokenize", ours, text, len(text.encode()), flags, ctypes.byref(count))
    return memoryview(take(gpu, ids, 4 * count.value)).cast("i").tolist()


def decode(gpu: Gpu, ours: c_void_p, ids: list[int], skip: bool) -> str:
    length = c_size_t()
    flags = options(skip_special=c_int32(skip), skip_missing=c_int32(False))
    text = gpu.pointer("detokenize", ours, (c_int32 * len(ids))(*ids), len(ids), flags, ctypes.byref(length))
    return take(gpu, text, length.value).decode()


def compare(gpu: Gpu, source: str, texts: list[str]) -> None:
    theirs = Tokenizer.from_str(source)
    ours = c_void_p(gpu.pointer("parse_tokenizer", source, len(source.encode())))
    assert gpu.raw(c_size_t, "vocabulary_size", ours) == theirs.get_vocab_size()
    chance = random.Random(1)
    for number, text in enumerate(texts):
        for plain in [False, True] if number < len(TEXTS) else [number % 4 == 0]:
            theirs.encode_special_tokens = plain
            ids = theirs.encode(text, add_special_tokens=not plain).ids
            assert encode(gpu, ours, text, plain) == ids, ascii(text[:200])
            assert decode(gpu, ours, ids, plain) == theirs.decode(ids, plain), ascii(text[:200])
        if '"ByteFallback"' not in source:  # whose broken characters are replaced differently
            ids = [chance.randrange(min(400, theirs.get_vocab_size())) for _ in range(12)]
            assert decode(gpu, ours, ids, True) == theirs.decode(ids, True), ids
    gpu.raw(None, "close_tokenizer", ours)


def test_real_models(gpu: Gpu) -> None:
    texts = TEXTS + random_texts(2000) + [path.read_text() for path in sorted(Path("docs").glob("*.md"))]
    for model in "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "FacebookAI/roberta-base":
        compare(gpu, Path(hf_hub_download(model, "tokenizer.json")).read_text(), texts)


def split(pattern: str, behavior: str = "Isolated", invert: bool = False, kind: str = "Regex") -> dict:
    bytes_only = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}
    first = {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": invert}
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [first, bytes_only]}}


def compare_changed(gpu: Gpu, name: str, changes: list[dict]) -> None:
    original = json.loads((RECORDED / name).read_text())
    texts = TEXTS + random_texts(150)[:-1]
    for change in changes:
        changed = copy.deepcopy(original) | change | {"model": original["model"] | change.get("model", {})}
        try:
            compare(gpu, json.dumps(changed), texts)
        except AssertionError as error:
            raise AssertionError(change) from error


def test_the_steps_of_byte_level_models(gpu: Gpu) -> None:
    llama3 = (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    behaviors = ["Isolated", "Removed", "Contiguous", "MergedWithPrevious", "MergedWithNext"]
    changes = [
        {},
        {"decoder": None, "post_processor": None},
        {"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True}},
        {"pre_tokenizer": {"type": "Digits", "individual_digits": False}},
        split(llama3) | {"model": {"ignore_merges": True}},
        split(".", kind="String"),
        *(split(by, how, invert) for by in [r"[\se]", r"(?=e)|t*"] for how in behaviors for invert in [False, True]),
    ]
    compare_changed(gpu, "byte_level.json", changes)


def test_the_steps_of_metaspace_models(gpu: Gpu) -> None:
    changes = [{}, {"model": {"byte_fallback": False}}, {"model": {"byte_fallback": False, "fuse_unk": False}}]
    for scheme in "always", "first", "never":
        for splits in False, True:
            step = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": splits}
            changes.append({"normalizer": None, "pre_tokenizer": step} | ({"decoder": step} if splits else {}))
    compare_changed(gpu, "metaspace.json", changes)


def test_the_recorded_ids_are_theirs(gpu: Gpu) -> None:
    for case in map(json.loads, (RECORDED / "cases.jsonl").read_text().split("\n")[:-1]):
        theirs = Tokenizer.from_file(str(RECORDED / case["file"]))
        assert theirs.encode(case["text"]).ids == case["ids"]
        assert theirs.decode(case["ids"], False) == case["decoded"]
