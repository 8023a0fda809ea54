"""A small shop: a module with one of everything that an assignment may hold."""

from dataclasses import dataclass
from enum import Enum
from fractions import Fraction

from rounding import half_up

FREE_POSTAGE = 50


class OutOfStock(ValueError):
    """There are too few of an item."""


class Size(Enum):
    SMALL = 1
    LARGE = 2


@dataclass(frozen=True)
class Money:
    """A sum in cents."""

    cents: int

    def __add__(self, other):
        """Add two sums."""
        return Money(self.cents + other.cents)

    def __lt__(self, other):
        """Compare two sums."""
        return self.cents < other.cents


class Shelf:
    """Holds a stock of one item."""

    def __init__(self, stock=0):
        self._stock = stock

    @property
    def is_low(self):
        """Fewer than three are left."""
        return self._stock < 3

    def take(self, number):
        """Take some and return how many are left, or raise OutOfStock with 'only N left'."""
        if number > self._stock:
            raise OutOfStock(f"only {self._stock} left")
        self._stock -= number
        return self._stock


def size_of(weight):
    """A parcel of more than 10 is large."""
    return Size.LARGE if weight > 10 else Size.SMALL


def share(cents, people):
    """Give each person's exact share, or nothing if there is nobody."""
    return Fraction(cents, people) if people > 0 else Fraction(0)


def discounted(cents, percent):
    """Take off a percentage, of at most 50."""
    return half_up(cents * (100 - min(percent, 50)), 100)


def batches(items, size):
    """Yield the items in lists of a size."""
    for start in range(0, len(items), size):
        yield items[start : start + size]


def cheapest(items, price):
    """List the items that cost less than 5, in any order."""
    return [item for item in items if price(item) < 5]


def drop_sold(counts):
    """Remove the counts below one from a list, in place."""
    counts[:] = [count for count in counts if count >= 1]
