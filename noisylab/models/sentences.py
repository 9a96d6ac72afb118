"""Pretrained sentence encoders, from the Hugging Face hub or a local folder."""

import numpy as np
import torch

from noisylab.errors import InputError
from noisylab.files import read_json
from noisylab.models.hub import folder_of, load_model
from noisylab.models.network import has_bfloat16

DEFAULT_TEXT_CHECKPOINT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_TOKENS = 128


def width_of(checkpoint: str) -> int:
    from transformers import AutoConfig

    try:
        return AutoConfig.from_pretrained(folder_of(checkpoint), trust_remote_code=False).hidden_size
    except (OSError, ValueError, AttributeError) as error:
        raise _unusable(checkpoint, error) from None


class SentenceEncoder:
    """From texts to a unit vector each: the mean of the tokens' states, or the first where the model asks for that."""

    def __init__(self, checkpoint: str, device: torch.device) -> None:
        from transformers import AutoTokenizer

        folder, self.device = folder_of(checkpoint, tokenizer=True), device
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            self.model = load_model(folder)[0].eval().to(device, torch.bfloat16 if has_bfloat16(device) else None)
            self.takes_first = (read_json(folder / "1_Pooling" / "config.json") or {}).get("pooling_mode_cls_token")
            self(["a first text", "another"])
        except (OSError, ValueError, TypeError, ImportError, RuntimeError) as error:
            raise _unusable(checkpoint, error) from None

    @torch.no_grad()
    def __call__(self, texts: list[str]) -> np.ndarray:
        size, vectors = 16 if self.device.type == "cpu" else len(texts), []
        for start in range(0, len(texts), size):
            options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS, "return_tensors": "pt"}
            tokens = self.tokenizer(texts[start : start + size], **options).to(self.device)
            states = self.model(**tokens).last_hidden_state.float()
            vectors.append(states[:, 0] if self.takes_first else (states * tokens["attention_mask"][..., None]).sum(1))
        return torch.nn.functional.normalize(torch.cat(vectors)).cpu().numpy()


def _unusable(checkpoint: str, error: Exception) -> InputError:
    return InputError(f"{checkpoint} cannot be used as a model of texts: {' '.join(str(error).split())[:300]}")
