"""Train an LSTM to predict the next character of Python's own language reference, then let it write.

The LSTM runs on the best OpenCL device, both ways; the softmax and the optimiser are a few lines of NumPy.

Usage: python examples/character_model.py [UPDATES]
"""

import sys
from pydoc_data.topics import topics

import numpy as np

import ocl_dnn as dnn

SYMBOLS, HIDDEN, STEPS, BATCH = 128, 128, 48, 32
LEARNING_RATE = 0.01
ONE_HOT = np.eye(SYMBOLS, dtype=np.float32)

Arrays = dict[str, np.ndarray]


def initial_parameters(rng: np.random.Generator) -> Arrays:
    shapes = {
        "layer": (1, 1, SYMBOLS, 4, HIDDEN),
        "iter": (1, 1, HIDDEN, 4, HIDDEN),
        "bias": (1, 1, 4, HIDDEN),
        "readout": (HIDDEN, SYMBOLS),
    }
    return {name: rng.standard_normal(shape, np.float32) * HIDDEN**-0.5 for name, shape in shapes.items()}


def lstm(parameters: Arrays) -> dnn.RNNWeights:
    return dnn.RNNWeights("lstm", parameters["layer"], parameters["iter"], parameters["bias"])


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def loss_and_gradients(parameters: Arrays, passages: np.ndarray) -> tuple[float, Arrays]:
    """The cross-entropy in bits per character of passages that are (STEPS + 1, BATCH) symbols."""
    result = dnn.rnn(ONE_HOT[passages[:-1]], lstm(parameters), training=True)
    y, targets = result.y.numpy(), ONE_HOT[passages[1:]]
    predicted = softmax(y @ parameters["readout"])
    diff_logits = (predicted - targets) / (STEPS * BATCH)
    gradients = dnn.rnn_backward(result, diff_logits @ parameters["readout"].T).weights
    named = {name: getattr(gradients, name).numpy() for name in ("layer", "iter", "bias")}
    named["readout"] = np.tensordot(y, diff_logits, axes=([0, 1], [0, 1]))
    return float(-np.log2((predicted * targets).sum(axis=-1)).mean()), named


def train(parameters: Arrays, text: np.ndarray, updates: int, rng: np.random.Generator) -> None:
    """With Adam."""
    means, squares = ({name: np.zeros_like(value) for name, value in parameters.items()} for _ in range(2))
    for update in range(1, updates + 1):
        starts = rng.integers(len(text) - STEPS, size=BATCH)
        loss, gradients = loss_and_gradients(parameters, text[starts + np.arange(STEPS + 1)[:, None]])
        for name, gradient in gradients.items():
            means[name] += 0.1 * (gradient - means[name])
            squares[name] += 0.01 * (gradient**2 - squares[name])
            size = np.sqrt(squares[name] / (1 - 0.99**update)) + 1e-8
            parameters[name] -= LEARNING_RATE * means[name] / (1 - 0.9**update) / size
        if update in (1, updates) or update % 100 == 0:
            print(f"update {update:4}: {loss:.2f} bits per character")


def write(parameters: Arrays, length: int, rng: np.random.Generator) -> str:
    """One character at a time, carrying the states from call to call."""
    weights, symbols = lstm(parameters), [ord(" ")]
    h = c = np.zeros((1, 1, 1, HIDDEN), np.float32)
    for _ in range(length):
        y, h, c, _ = dnn.rnn(ONE_HOT[symbols[-1]][None, None], weights, h, c)
        symbols.append(rng.choice(SYMBOLS, p=softmax(2 * y.numpy()[0, 0] @ parameters["readout"])))
    return "".join(map(chr, symbols[1:]))


def main() -> None:
    text = np.frombuffer(" ".join(" ".join(topics.values()).split()).encode("ascii", "ignore"), np.uint8)
    print(f"{len(text)} characters, on {dnn.default_engine().device.name}")
    rng = np.random.default_rng(0)
    parameters = initial_parameters(rng)
    train(parameters, text, int(sys.argv[1]) if len(sys.argv) > 1 else 600, rng)
    print(f"sample: {write(parameters, 200, rng)!r}")


if __name__ == "__main__":
    main()
