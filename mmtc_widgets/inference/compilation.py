"""Trace and compile the functions of one signature's sampler."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from mmtc_widgets.inference.chain_state import ChainState, create_zero_inputs
from mmtc_widgets.inference.evaluation import evaluate_positions
from mmtc_widgets.inference.kernel import Kernel, get_cpu_device, get_position_capacity
from mmtc_widgets.inference.padding import KernelData
from mmtc_widgets.inference.signature import KernelSignature, count_elements
from mmtc_widgets.inference.transitions import run_transitions

# Each chain has its own core, so XLA's threads only add synchronisation.
_COMPILER_OPTIONS: dict[str, str | bool] = {
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}


def compile_kernel(signature: KernelSignature, data: KernelData) -> Kernel:
    """Compile a sampler in this process.

    Parameters
    ----------
    signature
        The model's form and the padded sizes.
    data
        Any data with that signature. Only its shapes and dtypes are used.
    """
    size, chunk_size = count_elements(signature.position_shapes), signature.chunk_size
    state = ChainState(np.zeros(size), np.zeros(()))

    def compile_function(function: Callable[..., Any], *arguments: Any) -> Any:
        with jax.enable_x64(True), jax.default_device(get_cpu_device()):
            lowered = jax.jit(function, static_argnums=0).lower(signature, data, *arguments)
            try:
                return lowered.compile(_COMPILER_OPTIONS)
            except jax.errors.JaxRuntimeError:  # another XLA version may reject these options
                return lowered.compile()

    jobs: dict[str, tuple[Any, ...]] = {
        "transitions": (run_transitions, state, create_zero_inputs(signature))
    }
    if not signature.is_whitened:  # whose draws are by-products of the transitions
        capacity = get_position_capacity(signature)
        positions, draw_counts = np.zeros((capacity, size)), np.zeros(capacity, np.int32)
        noise = np.zeros((chunk_size, signature.noise_size))
        jobs["evaluation"] = evaluate_positions, np.int32(0), positions, draw_counts, noise
    with ThreadPoolExecutor(len(jobs)) as pool:
        functions = pool.map(lambda job: compile_function(*job), jobs.values())
        return Kernel(signature, dict(zip(jobs, functions, strict=True)))
