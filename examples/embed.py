"""Find the sentence that is nearest in meaning to a query, with the ONNX file of all-MiniLM-L6-v2.

Usage: python examples/embed.py [QUERY]
It needs the extra `models`, and downloads 91 MB from Hugging Face.
"""

import sys

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from ocl_dnn.onnx import Session

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "The bakery sells out of rye bread by noon.",
    "A graphics card can speed up neural networks.",
    "Heavy rain closed the mountain road.",
    "Our cat sleeps on the radiator all winter.",
]


def embed(sentences: list[str]) -> np.ndarray:
    """A vector of length 1 for each sentence: the mean of its tokens' vectors."""
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding()
    encodings = tokenizer.encode_batch(sentences)
    ids, mask = np.int64([e.ids for e in encodings]), np.int64([e.attention_mask for e in encodings])

    session = Session(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    (tokens,) = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
    sums = (tokens * mask[..., None]).sum(1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def main() -> None:
    query = " ".join(sys.argv[1:]) or "Which hardware makes deep learning faster?"
    vectors = embed([query, *SENTENCES])
    print(query)
    for similarity, sentence in sorted(zip(vectors[1:] @ vectors[0], SENTENCES, strict=True), reverse=True):
        print(f"{similarity:6.2f}  {sentence}")


if __name__ == "__main__":
    main()
