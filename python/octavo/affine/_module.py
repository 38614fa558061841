"""An observer and the fake quantization that follows it."""

from __future__ import annotations

import functools
import threading
from collections.abc import Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from octavo import _core
from octavo._arrays import Array, as_array
from octavo._core import Error
from octavo.affine._arguments import RoundMode, rounding, scalar_if_single
from octavo.affine._observer import as_state, for_cpp, is_observer
from octavo.affine._observers import MovingAverageMinMaxObserver


class FakeQuantize:
    """Shows each array to an observer, then fake-quantizes it with what that has chosen so far.

    Each step has a switch, and both start on. The observer alone calibrates; fake quantization
    alone keeps the scale and zero point frozen.

    Args:
        observer: An observer, or a class or factory to call with the limits and `observer_kwargs`.
        quant_min: With `quant_max`, the observer's limits. They must fit its type.
        round_mode: Where ties go; see `fake_quantize_per_tensor_affine`.
    """

    def __init__(
        self,
        observer: Any = MovingAverageMinMaxObserver,
        quant_min: int | None = None,
        quant_max: int | None = None,
        *,
        round_mode: RoundMode = "half_even",
        **observer_kwargs: Any,
    ) -> None:
        if quant_min is not None or quant_max is not None:
            observer_kwargs.update(quant_min=quant_min, quant_max=quant_max)
        if callable(observer) and not is_observer(observer):
            observer = observer(**observer_kwargs)
        elif observer_kwargs:
            raise Error(f"an observer that is already made takes no {', '.join(observer_kwargs)}")
        self._start(observer, round_mode)

    def _start(self, observer: Any, round_mode: RoundMode) -> None:
        self.activation_post_process = observer
        self.round_mode = round_mode
        self.dtype = getattr(observer, "dtype", "quint8")
        self._native = _core.FakeQuantize(for_cpp(observer), rounding(round_mode))
        self._lock = getattr(observer, "_lock", None) or threading.RLock()
        self.quant_min, self.quant_max = self._native.limits()

    @classmethod
    def with_args(cls, **kwargs: Any) -> functools.partial[Self]:
        """A factory of these objects with these arguments."""
        return functools.partial(cls, **kwargs)

    def forward(self, x: ArrayLike) -> Array:
        with self._lock:
            return self._native.forward(as_array(x))

    def __call__(self, x: ArrayLike) -> Array:
        return self.forward(x)

    def forward_with_mask(self, x: ArrayLike) -> tuple[Array, Array]:
        """`forward`, and the mask for `fake_quantize_backward`."""
        with self._lock:
            return self._native.forward_with_mask(as_array(x))

    @property
    def scale(self) -> Any:
        """The scale in use, which is 1 until something has been observed."""
        return self._parameter(0)

    @property
    def zero_point(self) -> Any:
        """The zero point in use, which is 0 until something has been observed."""
        return self._parameter(1)

    def _parameter(self, index: int) -> Any:
        per_channel = getattr(self.activation_post_process, "ch_axis", None) is not None
        with self._lock:
            return scalar_if_single(self._native.params()[index], per_channel)

    def calculate_qparams(self) -> tuple[Any, Any]:
        """What the observer would choose now."""
        scale, zero_point = self.activation_post_process.calculate_qparams()
        return scale, zero_point

    @property
    def observer_enabled(self) -> bool:
        return self._native.observer_enabled

    @property
    def fake_quant_enabled(self) -> bool:
        return self._native.fake_quant_enabled

    def enable_observer(self, enabled: bool = True) -> None:
        self._native.observer_enabled = bool(enabled)

    def disable_observer(self) -> None:
        self.enable_observer(False)

    def enable_fake_quant(self, enabled: bool = True) -> None:
        self._native.fake_quant_enabled = bool(enabled)

    def disable_fake_quant(self) -> None:
        self.enable_fake_quant(False)

    def state_dict(self) -> dict[str, Array]:
        """The switches, the scale and zero point, and the observer's state."""
        with self._lock:
            return self._native.state()

    def load_state_dict(self, state_dict: Mapping[str, ArrayLike]) -> None:
        """Refuses a damaged state or a newer version's, and then stays as it is."""
        with self._lock:
            self._native.load_state(as_state(state_dict))

    def __getstate__(self) -> tuple[Any, RoundMode, dict[str, Array]]:
        return self.activation_post_process, self.round_mode, self.state_dict()

    def __setstate__(self, state: tuple[Any, RoundMode, dict[str, Array]]) -> None:
        self._start(state[0], state[1])
        self.load_state_dict(state[2])
