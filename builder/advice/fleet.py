"""The fewest images for many cards."""

from collections.abc import Iterable
from itertools import combinations

from builder.compat.arch import Arch, Archs


def fewest_groups(coverages: Iterable[frozenset[Arch]]) -> list[Archs]:
    """Shares out every card that some image can serve. `coverages` are what each image can, the
    most preferred first, and a card goes to the first of those chosen that serves it."""
    distinct = list(dict.fromkeys(filter(None, coverages)))
    largest = [each for each in distinct if not any(each < other for other in distinct)]
    left = set[Arch]().union(*largest)
    choices = (choice for n in range(len(largest) + 1) for choice in combinations(largest, n))
    groups = []
    for coverage in next(choice for choice in choices if set[Arch]().union(*choice) == left):
        groups.append(tuple(sorted(coverage & left)))
        left -= coverage
    return sorted(groups)
