"""Values of lk_mldsa_protection that shuffle, under the names that scenarios use."""

KINDS = {"permutation": 1, "start-index": 2, "reverse": 3, "sweep-swap": 4}
DEPENDENCES = {"full": 1, "group": 2, "independent": 3}
UNSHUFFLED, VERTICAL = 0x80, 0x100000


def shuffled(dependence: str, dimensions: int, kind: str = "permutation") -> int:
    return UNSHUFFLED | KINDS[kind] << 8 | DEPENDENCES[dependence] << 12 | dimensions << 16


HORIZONTAL = {
    f"{dimensions}d-{dependence}": shuffled(dependence, dimensions)
    for dimensions in (1, 3)
    for dependence in DEPENDENCES
}
CONFIGURATIONS = HORIZONTAL | {
    f"{name}-vertical": protection | VERTICAL for name, protection in HORIZONTAL.items()
}
SHUFFLINGS = CONFIGURATIONS | {
    kind: shuffled("independent", 3, kind) for kind in KINDS if kind != "permutation"
}
