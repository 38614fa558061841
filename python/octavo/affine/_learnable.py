"""Fake quantization whose scale and zero point are learned."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from octavo._arrays import Array, as_array
from octavo._core import Error
from octavo.affine import _fake_quantize
from octavo.affine._observer import EPS
from octavo.affine._observers import MovingAverageMinMaxObserver

_SWITCHES = ("observer_enabled", "fake_quant_enabled", "learning_enabled")
_OBSERVER_PREFIX = "activation_post_process."


class LearnableFakeQuantize:
    """FakeQuantize with a `scale` and a `zero_point` that an optimizer may change in place.

    It starts by taking them from the observer. After `enable_param_learning` they stay what they
    are set to, and `backward` gives their gradients. It follows PyTorch's `_LearnableFakeQuantize`.

    Args:
        observer: A class or factory, to call with the limits and `observer_kwargs`.
        channel_len: The number of channels, for a per-channel observer.
        use_grad_scaling: Divides those gradients by sqrt(x.size * quant_max).
    """

    def __init__(
        self,
        observer: Any = MovingAverageMinMaxObserver,
        quant_min: int = 0,
        quant_max: int = 255,
        scale: float = 1.0,
        zero_point: float = 0.0,
        channel_len: int = -1,
        use_grad_scaling: bool = False,
        **observer_kwargs: Any,
    ) -> None:
        if channel_len != -1 and channel_len <= 0:
            raise Error(f"channel_len must be positive, or -1 for one scale, not {channel_len}")
        self.activation_post_process = observer(
            quant_min=quant_min, quant_max=quant_max, **observer_kwargs
        )
        self.ch_axis: int | None = self.activation_post_process.ch_axis
        if (self.ch_axis is None) != (channel_len == -1):
            raise Error("a per-channel observer needs channel_len, and no other takes it")
        self.quant_min, self.quant_max = quant_min, quant_max
        self.use_grad_scaling = use_grad_scaling
        self.scale: Array = np.full(abs(channel_len), scale, np.float32)
        self.zero_point: Array = np.full(abs(channel_len), zero_point, np.float32)
        self.enable_static_estimate()

    @classmethod
    def with_args(cls, **kwargs: Any) -> functools.partial[Self]:
        """A factory of these objects with these arguments."""
        return functools.partial(cls, **kwargs)

    def _switch(self, observes: bool, rounds: bool) -> Self:
        self.observer_enabled, self.fake_quant_enabled = observes, rounds
        self.learning_enabled = not observes
        return self

    def enable_param_learning(self) -> Self:
        """Rounds with the scale and zero point as they are, and gives their gradients."""
        return self._switch(observes=False, rounds=True)

    def enable_static_estimate(self) -> Self:
        """Rounds with the observer's scale and zero point."""
        return self._switch(observes=True, rounds=True)

    def enable_static_observation(self) -> Self:
        """Only observes."""
        return self._switch(observes=True, rounds=False)

    def calculate_qparams(self) -> tuple[Array, Array]:
        """The scale and the whole zero point that rounding uses."""
        zero_point = np.clip(np.rint(self.zero_point), self.quant_min, self.quant_max)
        return np.maximum(self.scale, np.float32(EPS)), zero_point.astype(np.int64)

    def _arguments(self) -> list[Any]:
        axis = [] if self.ch_axis is None else [self.ch_axis]
        return [self.scale, self.zero_point, *axis, self.quant_min, self.quant_max]

    def forward(self, x: ArrayLike) -> Array:
        x = as_array(x)
        if self.observer_enabled:
            self.activation_post_process(x)
            scale, zero_point = self.activation_post_process.calculate_qparams()
            if np.size(scale) != self.scale.size:
                raise Error(
                    f"channel_len is {self.scale.size}, but x has {np.size(scale)} channels"
                )
            self.scale[:], self.zero_point[:] = scale, zero_point
        np.maximum(self.scale, np.float32(EPS), out=self.scale)
        if not self.fake_quant_enabled:
            return x
        if self.activation_post_process.qscheme.endswith("symmetric"):
            self.zero_point[:] = 0
        if self.ch_axis is None:
            return _fake_quantize.fake_quantize_learnable_per_tensor_affine(x, *self._arguments())
        return _fake_quantize.fake_quantize_learnable_per_channel_affine(x, *self._arguments())

    def __call__(self, x: ArrayLike) -> Array:
        return self.forward(x)

    def backward(self, grad: ArrayLike, x: ArrayLike) -> tuple[Array, Array, Array]:
        """The gradients of the last call's `x`, of the scale and of the zero point.

        The last two are 0 unless they are being learned.
        """
        still = np.zeros_like(self.scale), np.zeros_like(self.zero_point)
        if not self.fake_quant_enabled:
            return as_array(grad), *still
        factor = (as_array(x).size * self.quant_max) ** -0.5 if self.use_grad_scaling else 1.0
        gradients: Any = (
            _fake_quantize.fake_quantize_learnable_per_tensor_affine_backward
            if self.ch_axis is None
            else _fake_quantize.fake_quantize_learnable_per_channel_affine_backward
        )
        of_x, of_scale, of_zero_point = gradients(grad, x, *self._arguments(), factor)
        return (of_x, of_scale, of_zero_point) if self.learning_enabled else (of_x, *still)

    def state_dict(self) -> dict[str, Array]:
        """The switches, the scale and zero point, and the observer's state."""
        own = {name: np.array(getattr(self, name)) for name in ("scale", "zero_point", *_SWITCHES)}
        observed = self.activation_post_process.state_dict()
        return own | {_OBSERVER_PREFIX + key: value for key, value in observed.items()}

    def load_state_dict(self, state_dict: Mapping[str, ArrayLike]) -> None:
        """Refuses a state that does not fit, and then stays as it is."""
        for name, own in self.state_dict().items():
            is_own = not name.startswith(_OBSERVER_PREFIX)
            if is_own and (name not in state_dict or np.shape(state_dict[name]) != own.shape):
                raise Error(f"the state has no {name!r} of shape {own.shape}")
        self.activation_post_process.load_state_dict(
            {
                key.removeprefix(_OBSERVER_PREFIX): value
                for key, value in state_dict.items()
                if key.startswith(_OBSERVER_PREFIX)
            }
        )
        self.scale[:], self.zero_point[:] = state_dict["scale"], state_dict["zero_point"]
        for name in _SWITCHES:
            setattr(self, name, bool(state_dict[name]))
