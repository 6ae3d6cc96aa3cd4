"""Sentence embeddings from all-MiniLM-L6-v2, through ONNX."""

from pathlib import Path

import numpy as np

from lodfeat.errors import LodfeatError, import_extra
from lodfeat.files import PathLike
from lodfeat.progress import task

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = "tokenizer.json", "onnx/model.onnx"
BATCH, MOST_TOKENS = 128, 64


class Embedder:
    """Texts as unit vectors. The model comes from `folder`, or else from the Hugging Face Hub."""

    def __init__(self, folder: PathLike | None = None) -> None:
        runtime = import_extra("onnxruntime", "embeddings")
        tokenizers = import_extra("tokenizers", "embeddings")
        tokenizer, model = (Path(folder, name) if folder else _fetch(name) for name in FILES)
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer)).compile()
            self._session = runtime.InferenceSession(model, providers=["CPUExecutionProvider"])
        except Exception as error:  # Both libraries raise plain exceptions.
            raise LodfeatError(
                f"Cannot load the model in {tokenizer.parent} ({error}). "
                f"It needs the files {' and '.join(FILES)} of {MODEL}."
            ) from error
        self._known: dict[str, np.ndarray] = {}

    def __call__(self, texts: list[str]) -> np.ndarray:
        by_length: dict[int, list[tuple[str, list[int]]]] = {}  # So that nothing is padded.
        for text in dict.fromkeys(texts):
            if text not in self._known:
                tokens = self._tokenizer.encode(text, padding=None).ids[:MOST_TOKENS]
                by_length.setdefault(len(tokens), []).append((text, tokens))
        with task("Embedding names", sum(map(len, by_length.values()))) as report:
            for group in by_length.values():
                for start in range(0, len(group), BATCH):
                    batch, tokens = zip(*group[start : start + BATCH], strict=True)
                    self._known.update(zip(batch, self._embed(np.array(tokens)), strict=True))
                    report(advance=len(batch))
        return np.array([self._known[text] for text in texts])

    def _embed(self, tokens: np.ndarray) -> np.ndarray:
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        vectors = self._session.run(None, inputs)[0].mean(axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _fetch(name: str) -> Path:
    hub = import_extra("huggingface_hub", "embeddings")
    if isinstance(cached := hub.try_to_load_from_cache(MODEL, name), str):
        return Path(cached)
    try:
        return Path(hub.hf_hub_download(MODEL, name))
    except OSError as error:
        raise LodfeatError(
            f"Cannot download {MODEL} ({type(error).__name__}). Check the connection, or give "
            "`model` a folder that holds a copy."
        ) from error
