"""What the attacks predict, and the secrets that they look for."""

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]

Q = 3329


def input_bits(secret: Numbers) -> dict[str, Numbers]:
    """Each of the 23 bits. Bit 0 is the one that Migliore et al. plot."""
    return {"bit 0": secret & 1, "a higher bit": secret[:, None] >> np.arange(1, 23) & 1}


def base_product(ciphertext: Numbers, key: Numbers) -> dict[str, Numbers]:
    """The weight of coefficient 1 of the product, which the kernel leaves divided by -2^32."""
    product = ciphertext[:, 0] * key[:, 1] + ciphertext[:, 1] * key[:, 0]
    reduced = (product * pow(-(2**32), -1, Q) + Q // 2) % Q - Q // 2
    return {"product": np.bitwise_count(reduced & 0xFFFF)}


def small_secret(rng: np.random.Generator) -> dict[str, Numbers]:
    """ML-KEM-768's centred binomial distribution."""
    return {"poly": rng.binomial(4, 0.5, 256) - 2}
