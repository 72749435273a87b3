"""A compiled sampler, loaded into this process."""

import pickle
from typing import Any

import jax
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize

from mmtc_widgets.array_types import Array
from mmtc_widgets.inference.blas import limit_blas_threads
from mmtc_widgets.inference.chain_state import ChainState, TransitionInputs, Transitions
from mmtc_widgets.inference.independence import MAX_STEPS_PER_DRAW
from mmtc_widgets.inference.padding import KernelData, pad_rows
from mmtc_widgets.inference.signature import KernelSignature


def get_cpu_device() -> Any:
    """Return the device that samplers run on, whatever JAX's default device is."""
    return jax.local_devices(backend="cpu")[0]


def get_position_capacity(signature: KernelSignature) -> int:
    """Return the number of positions that one call can evaluate.

    Parameters
    ----------
    signature
        The model's form and the padded sizes.
    """
    if signature.has_independence_steps:  # a chunk's candidates, and the starting position
        return 1 + signature.chunk_size * MAX_STEPS_PER_DRAW
    return signature.chunk_size


class Kernel:
    """The compiled sampler for one signature.

    Double precision is enabled only around each call, so the user's JAX settings are unchanged.

    Parameters
    ----------
    signature
        The model's form and the padded sizes.
    functions
        The compiled "transitions" and, unless the position is whitened, "evaluation".
    """

    def __init__(
        self, signature: KernelSignature, functions: dict[str, jax.stages.Compiled]
    ) -> None:
        self.signature, self._functions = signature, functions

    def to_bytes(self) -> bytes:
        """Return the machine code, serialised for `from_bytes`."""
        return pickle.dumps({name: serialize(each) for name, each in self._functions.items()})

    @classmethod
    def from_bytes(cls, signature: KernelSignature, executables: bytes) -> Kernel:
        """Load a sampler without tracing or compiling it.

        Parameters
        ----------
        signature
            The model's form and the padded sizes.
        executables
            From `to_bytes`, for that signature. Loading runs code, so they must be trusted.
        """
        with jax.enable_x64(True):
            functions = {
                name: deserialize_and_load(code, in_tree, out_tree, "cpu", [get_cpu_device()])
                for name, (code, in_tree, out_tree) in pickle.loads(executables).items()
            }
        return cls(signature, functions)

    @staticmethod
    def upload_data(data: KernelData) -> KernelData:
        """Return `data` as device arrays, so that each call need not convert it.

        Parameters
        ----------
        data
            NumPy arrays from `pad_problem`.
        """
        with jax.enable_x64(True):
            uploaded: KernelData = jax.device_put(data, get_cpu_device())
            return uploaded

    def run_transitions(
        self, data: KernelData, state: ChainState, inputs: TransitionInputs
    ) -> Transitions:
        """Advance one chain. The results are NumPy arrays, with a row for each transition.

        Parameters
        ----------
        data
            The padded problem.
        state
            The chain's current state.
        inputs
            Random numbers and tuning, padded to the chunk size.
        """
        with jax.enable_x64(True), limit_blas_threads():
            result = jax.tree.map(np.asarray, self._functions["transitions"](data, state, inputs))
        rows = jax.tree.map(lambda each: each[: inputs.transition_count], result[2:])
        return Transitions(result.state, result.energy, *rows)

    def compute_energies(self, data: KernelData, positions: Array) -> Array:
        """Return the negative log posterior density of each position, up to a constant.

        Parameters
        ----------
        data
            The padded problem.
        positions
            [position, coordinate], at most `get_position_capacity(signature)` of them.
        """
        counts, noise = np.zeros(len(positions), int), np.zeros((0, self.signature.noise_size))
        energies, _ = self._evaluate_positions(data, positions, counts, noise)
        return np.asarray(energies)[: len(positions)]

    def compute_parameters(
        self, data: KernelData, positions: Array, noise: Array
    ) -> dict[str, Array]:
        """Return the model's padded parameters by name, each [draw, ...], unless it is whitened.

        Parameters
        ----------
        data
            The padded problem.
        positions
            [draw, coordinate], for at most one chunk of draws.
        noise
            [draw, noise_size] standard normal values for the parameters that are integrated out.
        """
        # A rejected candidate repeats a position, which need not be factorised again.
        starts = np.flatnonzero(np.r_[True, (positions[1:] != positions[:-1]).any(1)])
        counts = np.diff(starts, append=len(positions))
        _, draws = self._evaluate_positions(data, positions[starts], counts, noise)
        return {name: np.asarray(values)[: len(positions)] for name, values in draws.items()}

    def _evaluate_positions(
        self, data: KernelData, positions: Array, draw_counts: Array, noise: Array
    ) -> tuple[Array, dict[str, Array]]:
        capacity = get_position_capacity(self.signature)
        padded = pad_rows(positions, capacity), pad_rows(draw_counts.astype(np.int32), capacity)
        noise = pad_rows(noise, self.signature.chunk_size)
        with jax.enable_x64(True), limit_blas_threads():
            energies, draws = self._functions["evaluation"](
                data, np.int32(len(positions)), *padded, noise
            )
            return energies.block_until_ready(), draws
