import hashlib
import struct

import numpy as np

from kohmap.data.store.fingerprints import running_hash


def naive(*words):
    state = 0
    for word in words:
        state = ((state ^ word) + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            state = (state ^ state >> shift) * factor % 2**64
    return state


def test_the_hash_is_the_one_that_the_manual_defines():
    days = np.array(["1970-01-03", "1970-01-05"], "datetime64[D]")
    closes, labels = np.array([1.5, np.nan]), np.array(["рост", "b"], object)
    texts = (hashlib.sha256(text.encode()).digest()[:8] for text in labels)
    words = [int.from_bytes(part, "little") for part in (struct.pack("<d", 1.5), *texts)]
    first, second = naive(2, words[0], words[1]), naive(4, 0, words[2])
    found = running_hash([days, closes, labels], days, days).view(np.uint64).tolist()
    assert found == [first, (first + second) % 2**64]
    assert naive(0) == 0xE220A8397B1DCDAF  # SplitMix64's first output
