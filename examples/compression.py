"""Compresses a black-and-white picture with counterpropagation.

    python examples/compression.py [--out compression.png]

The Kohonen layer quantises blocks of pixels, the Grossberg layer sends the winner's number in
binary, and the receiver's copy of the network turns each number back into a block.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from kohcore import Counterpropagation, KohonenLayer

SIDE, BLOCK, BITS = 256, 4, 6


def draw_picture():
    """A lit ball over a chequered floor, in greys from 0 to 1."""
    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    depth = 1 / (np.maximum(y, 0) + 0.25)
    tiles = (np.floor(2 * x * depth) + np.floor(2 * depth)) % 2
    picture = np.where(y > 0.1, 0.3 + 0.5 * tiles, 0.85 + 0.35 * y)
    picture[((x - 0.15) / 0.6) ** 2 + ((y - 0.52) / 0.15) ** 2 < 1] *= 0.45
    height = np.sqrt(np.maximum(0.3 - x**2 - y**2, 0))
    light = np.clip(height - 0.9 * x - 1.1 * y, 0, 1)
    return np.where(height > 0, 0.08 + 0.9 * light**2, picture)


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--out", default="compression.png", help="where to save the picture")
out = parser.parse_args().out

picture, across = draw_picture(), SIDE // BLOCK
blocks = picture.reshape(across, BLOCK, across, BLOCK).swapaxes(1, 2).reshape(-1, BLOCK**2)

# The layer's winners teach the network which binary number goes with which block.
layer = KohonenLayer(units=2**BITS).fit(blocks)
numbers = (np.arange(2**BITS)[:, None] >> np.arange(BITS)) & 1
network = Counterpropagation(units=2**BITS, init=np.hstack([layer.weights_, numbers]))
network.fit(blocks, numbers[layer.labels_])

message = network.predict(blocks) > 0.5
received = network.predict_inverse(message)
restored = received.reshape(across, across, BLOCK, BLOCK).swapaxes(1, 2).reshape(SIDE, SIDE)

# The receiver needs the prototypes too, at a byte a pixel like the picture.
sent = message.size // 8 + layer.weights_.size
quality = -10 * np.log10(np.mean((restored - picture) ** 2))
result = f"{picture.size / sent:.1f} times smaller, PSNR {quality:.1f} dB"
print(f"{picture.size:,} bytes became {sent:,}, prototypes included: {result}")

prototypes = network.predict_inverse(numbers)
prototypes = prototypes[prototypes.mean(axis=1).argsort()].reshape(8, -1, BLOCK, BLOCK)
framed = np.pad(prototypes, ((0, 0), (0, 0), (0, 1), (0, 1)), constant_values=np.nan)
panels = {
    "Original": picture,
    f"Received: {result}": restored,
    f"The {2**BITS} blocks that can be sent": np.block([list(row) for row in framed]),
}
figure = Figure(figsize=(13, 4.7), layout="constrained")
for panel, (title, pixels) in zip(figure.subplots(1, 3), panels.items(), strict=True):
    panel.imshow(pixels, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    panel.set(title=title, xticks=[], yticks=[], facecolor="#9ecae1")
figure.savefig(out)
print(f"Saved {out}")
