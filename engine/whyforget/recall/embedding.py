"""Sentence embeddings from an ONNX model. Needs the `hybrid` extra, which is imported only on use."""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whyforget.model.errors import InputError, NoModelError, Progress

Vectors = NDArray[np.float32]

LONGEST_TEXT = 256  # in tokens
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MEND = f"Name a sentence-embedding model or a folder that has {_TOKENIZER} and {' or '.join(_WEIGHTS)}"
_UNRELATED = (
    "The invoice is due at the end of the month.",
    "Where do penguins build their nests?",
    "He repainted the kitchen ceiling.",
    "Which planet has the longest day?",
    "The midfielder was booked for a late tackle.",
    "She is learning to play the cello.",
)


def is_available() -> bool:
    """Whether the `hybrid` extra is installed."""
    return all(find_spec(library) for library in _LIBRARIES)


def unit(vectors: Vectors) -> Vectors:
    """Scaled to a length of 1."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9), np.float32)


class Embedder:
    def __init__(self, folder: Path, weights: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer, pooling = folder / _TOKENIZER, folder / _POOLING
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.enable_padding(pad_id=(self._tokenizer.padding or {}).get("pad_id", 0))
        self._tokenizer.enable_truncation(LONGEST_TEXT)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # cores may be shared
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._by_first_token = pooling.is_file() and bool(
            json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
        )
        self.key = f"{_digest(weights)}:{_digest(tokenizer)}:{self._by_first_token}:{LONGEST_TEXT}"
        """Changes whenever the vectors would."""
        probes = self.embed(_UNRELATED)
        self.width: int = probes.shape[1]
        self.baseline = float((probes @ probes.T)[np.triu_indices(len(probes), 1)].mean())
        """The cosine of unrelated sentences, which is near 0 for some models and far above it for others."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One vector of length 1 for each text of a batch."""
        encodings = self._tokenizer.encode_batch(list(texts))
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        wanted = {entry.name for entry in self._session.get_inputs()}
        pooled = any(entry.name == "sentence_embedding" for entry in self._session.get_outputs())
        output = self._session.run(
            ["sentence_embedding"] if pooled else None,
            {name: values for name, values in offered.items() if name in wanted},
        )[0]
        if output.ndim == 3:
            output = output[:, 0] if self._by_first_token else (output * mask[:, :, None]).sum(axis=1)
        return unit(output)


def load_embedder(model: str, progress: Progress | None = None) -> Embedder:
    """From a folder, or by name from the Hugging Face hub, which is asked only the first time."""
    if not is_available():
        mend = "Install it with: pip install 'whyforget[hybrid]'"
        raise NoModelError("Search by meaning", "hybrid search is not installed", mend)
    try:
        folder = Path(model).expanduser()
        if not (model and folder.is_dir()):
            if folder.is_absolute() or model.startswith(".") or not model:
                raise InputError("`model`", f"{model!r} is not a folder", _MEND)
            try:
                folder = _downloaded(model, progress)
            except Exception as error:  # the hub's errors and its HTTP client's share no narrower class
                mend = "Check the connection and the name, or give a folder that has the model"
                raise NoModelError("Search by meaning", f"{model!r} cannot be downloaded", mend) from error
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        if weights is None or not (folder / _TOKENIZER).is_file():
            raise InputError("`model`", f"{model!r} lacks an ONNX model or its tokenizer", _MEND)
        return _opened(folder, weights, weights.stat().st_mtime_ns)
    except InputError:
        raise
    except Exception as error:  # the three libraries share no narrower class
        fault = (str(error).strip() or type(error).__name__).splitlines()[0][:160].rstrip(".")
        raise InputError("`model`", f"{model!r} cannot be loaded: {fault}", _MEND) from error


@lru_cache(maxsize=2)
def _opened(folder: Path, weights: Path, _modified: int) -> Embedder:
    return Embedder(folder, weights)


def held_folder(model: str) -> Path | None:
    """Where a model of the hub is, if it has been downloaded whole. The hub is not asked."""
    from huggingface_hub import try_to_load_from_cache

    # A path, a mark that the hub has no such file, or None where nobody knows.
    tokenizer, pooling, *weights = (
        try_to_load_from_cache(model, n) for n in (_TOKENIZER, _POOLING, *_WEIGHTS)
    )
    best = next((each for each in weights if each is None or isinstance(each, str)), None)
    return Path(tokenizer).parent if isinstance(tokenizer, str) and pooling and best else None


def _downloaded(model: str, progress: Progress | None) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    def fetch(name: str) -> bool:
        try:
            return bool(hf_hub_download(model, name, revision=folder.name))
        except EntryNotFoundError as error:
            # The library raises this for a hub that is down, too. Only a 404 says that there is no such file.
            answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
            if not (isinstance(answer, HfHubHTTPError) and answer.response.status_code == 404):
                raise
        # The cache's own mark for it, which the library leaves out when a mirror answers.
        mark = folder.parents[1] / ".no_exist" / folder.name / name
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
        return False

    if held := held_folder(model):
        return held
    if progress:
        progress(0.0, "Downloading the model")
    folder = Path(hf_hub_download(model, _TOKENIZER)).parent
    fetch(_POOLING)
    if not any(map(fetch, _WEIGHTS)):
        raise FileNotFoundError(model)
    return folder


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
