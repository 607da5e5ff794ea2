"""The numba options of every kernel in the package, and where compiled kernels are kept."""

import gc
import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites
from numba.extending import register_jitable

_PACKAGE = Path(__file__).parent


class _Library(JITCodeLibrary):
    """The code of one function, with copies of all that it calls.

    Numba would optimise and assemble a function again for each level of calls above it. Here an
    `inner` function is passed up as it is, and that work is done once, for the kernel.
    """

    is_inner = has_loop = False

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions if self.is_inner and self.has_loop else ():
            if not (function.is_declaration or function.linkage):
                function.attributes.add("noinline")  # or each caller would vectorise it afresh
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        if self.is_inner:
            self._finalized = True
            self._get_module_for_linking()  # numba keeps this copy for the callers
        for function in self._final_module.functions:
            is_copy = function.linkage.name == "linkonce_odr"
            if (is_copy or self.is_inner) and not function.is_declaration:
                function.linkage = "private"  # so LLVM may drop it, or the arguments it ignores
        super()._optimize_final_module()


class _Compiler(Compiler):
    """Numba's compiler, less the work that would only lengthen the wait for a first solve."""

    def compile_extra(self, function: Any) -> Any:
        library = self.state.library = _Library(self.state.targetctx.codegen(), function.__name__)
        library.is_inner = self.state.flags.no_cpython_wrapper
        library.has_loop = "range" in function.__code__.co_names
        library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects, and frees few until it is done
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        if not self.state.flags.nrt:  # with no arrays to allocate, there are no expressions to fuse
            pipeline.passes = [step for step in pipeline.passes if step[0] is not NopythonRewrites]
        return [pipeline]


_OPTIONS: dict[str, Any] = {
    "nogil": True,  # threads give us parallelism; numba's own pool can hang after a fork
    "fastmath": {"reassoc", "contract"},  # sums may vectorise, yet NaN stays detectable
    "error_model": "numpy",  # no test for zero before each division
    "no_cfunc_wrapper": True,  # no kernel is called through a pointer
    "pipeline_class": _Compiler,
}


@cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source and of every module of ours that it imports names from."""
    path = _PACKAGE.parent.joinpath(*module.split("."))
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
    imported = re.findall(rb"^from (cslite\.[\w.]+) import", source, flags=re.MULTILINE)
    inherited = "".join(_fingerprint(name.decode()) for name in imported)
    return hashlib.sha256(source + inherited.encode()).hexdigest()[:16]


def jit[Kernel: Callable[..., Any]](function: Kernel, *, allocates: bool = True) -> Kernel:
    """Compile `function` on its first call, and keep the machine code for later sessions.

    Numba notices an edit to a kernel's own file, but not to a kernel that it calls. So the
    cache folder is named after the source of both. If the kernel `allocates` no arrays, numba
    need not count references to them, which can take longer than the work of a small step.
    """
    options: dict[str, Any] = _OPTIONS | {"_nrt": allocates}
    config: Any = numba.config
    chosen = config.CACHE_DIR
    folder = Path(chosen or _PACKAGE / "__pycache__", _fingerprint(function.__module__))
    config.CACHE_DIR = str(folder)
    try:
        return cast(Kernel, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # nowhere to write, as on some course servers
        return cast(Kernel, numba.njit(**options)(function))
    finally:
        config.CACHE_DIR = chosen


def inner[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """Let kernels call `function`, which stays plain Python for every other caller.

    It cannot allocate arrays: see `jit`.
    """
    return cast(Kernel, register_jitable(_nrt=False, **_OPTIONS)(function))
