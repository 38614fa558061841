"""ONNX Runtime's options. Those that only tune it are accepted and have no effect."""

from __future__ import annotations

import dataclasses
import enum

from octavo._core import Error


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclasses.dataclass(slots=True)
class SessionOptions:
    """`intra_op_num_threads` sets the threads. An option that promises a file is refused."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    _entries: dict[str, str] = dataclasses.field(default_factory=dict)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"the session options have no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Every run is compiled for its own sizes anyway."""

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Every run is compiled for its own sizes anyway."""

    def register_custom_ops_library(self, path: str) -> None:
        raise Error("Octavo cannot load ONNX Runtime's custom operators; it has RegisterOperator")

    def add_initializer(self, name: str, value: object) -> None:
        raise Error(f"Octavo cannot replace the weight {name!r} by an option; put it in the model")

    def add_external_initializers(self, names: object, values: object) -> None:
        raise Error("Octavo cannot take weights from an option; put them in the model")


def check_options(options: SessionOptions) -> None:
    if options.enable_profiling:
        raise Error("enable_profiling cannot apply; use octavo.Session.profile or octavo bench")
    if options.optimized_model_filepath:
        raise Error("optimized_model_filepath cannot apply; save octavo.passes.fold(model) instead")
    if options._entries.get("session.disable_cpu_ep_fallback") == "1":
        raise Error("session.disable_cpu_ep_fallback cannot apply, since Octavo runs on the CPU")


@dataclasses.dataclass(slots=True)
class RunOptions:
    """`terminate` refuses runs that have not begun."""

    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = dataclasses.field(default_factory=dict)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value
