"""The rows that --bootstrap and --replace draw, so that a test can refit the same samples."""

import numpy as np

BITS = 2**64 - 1


def random(key, position):
    bits = (key + (position + 1) * 0x9E3779B97F4A7C15) & BITS
    bits = ((bits ^ bits >> 30) * 0xBF58476D1CE4E5B9) & BITS
    bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & BITS
    return bits ^ bits >> 31


def below(key, position, bound):
    return random(key, position) * int(bound) >> 64


def resample(number, units, seed=0):
    key = random(random(random(random(seed, 0), 0xB007), number), 0)
    return np.array([below(key, k, units) for k in range(units)])


def pair(number, units, seed=0):
    key = random(random(random(seed, 0), 0x9A12), number)
    first, other = below(key, 0, units), below(key, 1, units - 1)
    return first, other + (other >= first)
