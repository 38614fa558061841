"""Learns a 4-bit scale and zero point by gradient descent, starting from min/max's choice.

Min/max spends most of its 16 codes on a few outliers. The gradients find how much to clip.
"""

import numpy as np

from octavo import affine

LIMITS = (0, 15)
STEPS = 300


def main() -> None:
    x = np.random.default_rng(0).laplace(1, 1, 20_000).astype(np.float32)
    observer = affine.MinMaxObserver(quant_min=LIMITS[0], quant_max=LIMITS[1])
    observer(x)
    scale, zero_point = map(float, observer.calculate_qparams())

    for step in range(STEPS + 1):
        error = affine.fake_quantize_learnable_per_tensor_affine(x, scale, zero_point, *LIMITS) - x
        if step in (0, STEPS):
            print(
                f"{'learned' if step else 'min/max'}: scale {scale:.3f}, "
                f"zero point {round(zero_point)}, mean squared error {np.mean(error**2):.4f}"
            )
        _, by_scale, by_zero_point = affine.fake_quantize_learnable_per_tensor_affine_backward(
            2 * error / x.size, x, scale, zero_point, *LIMITS
        )
        scale -= 0.1 * float(by_scale)
        # A zero point counts in codes, so it needs longer steps.
        zero_point -= 5 * float(by_zero_point)


if __name__ == "__main__":
    main()
