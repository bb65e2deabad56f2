"""The plain geometry that the labels' vectorised search is checked by."""

import math


def overlap(one, other):
    across = one.left < other.right and other.left < one.right
    return across and one.top < other.bottom and other.top < one.bottom


def distance(box, x, y):
    nearest = min(max(x, box.left), box.right), min(max(y, box.top), box.bottom)
    return math.dist(nearest, (x, y))
