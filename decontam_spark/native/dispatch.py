"""Compile a function with no more of Numba's work than it needs, and once for a machine.

Numba gives every function machine code of its own and two wrappers, and compiles it again for each constant that it is
called with. A function that a kernel calls needs none of that, since it is linked into the kernel. The optimisation is
Numba's own, unchanged.
"""

import gc
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba.core import codegen, compiler, serialize, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral

from decontam_spark.native.cache import Slot
from decontam_spark.native.news import announce
from decontam_spark.native.signatures import described
from decontam_spark.native.stamps import source_stamp


class _KernelCode(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _finalize_final_module(self) -> None:
        """Keep its callees to itself. Each process numbers them afresh, so another's kernel may use the same names."""
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._finalize_final_module()


class _CalleeCode(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _finalize_final_module(self) -> None:
        """Stop short of machine code."""
        self._finalized = True


class _Pipeline(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        is_callee = self.state.flags.no_compile = self.state.flags.no_cpython_wrapper
        code = _CalleeCode if is_callee else _KernelCode
        self.state.library = code(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """A function as other compiled code sees it."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        keywords = {name: unliteral(kind) for name, kind in dict(keywords).items()}
        return super().get_call_template(list(map(unliteral, arguments)), keywords)

    def add_overload(self, result: Any) -> None:
        result = result._replace(entry_point=result.fndesc)  # it has none, and any key serves
        self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        self.overloads[tuple(result.signature.args)] = result


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Spare the garbage collector from going through the compiler's many objects, again and again."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A function as Python sees it. It is compiled, or read from the cache, when it is first called."""

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        options |= {"nopython": True, "no_cfunc_wrapper": True, "_nrt": False}
        super().__init__(function, targetoptions=options, pipeline_class=_Pipeline)
        options = options | {"no_cpython_wrapper": True}
        self._callee = _Callee(function, targetoptions=options, pipeline_class=_Pipeline)
        self._stamp = source_stamp(function.__module__)  # now, since the files may change while this process runs

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._callee)

    def compile(self, signature: tuple[Any, ...]) -> Any:
        with global_compiler_lock, _collector_paused():
            if signature not in self.overloads:
                slot = self._slot(signature)
                if not self._load(slot):
                    announce()
                    with slot.claimed(wait=True):
                        if not self._load(slot):  # by now, another process may have compiled it
                            self._build(signature, slot)
            return self.overloads[signature].entry_point

    def compile_ahead(self, signature: tuple[Any, ...]) -> None:
        """Fill the cache with this version. Raises `BlockingIOError` if another process is doing so."""
        slot = self._slot(signature)
        if slot.read() is None:
            announce()
            with global_compiler_lock, _collector_paused(), slot.claimed(wait=False):
                if slot.read() is None and signature not in self.overloads:
                    self._build(signature, slot)

    def _slot(self, signature: tuple[Any, ...]) -> Slot:
        captured = serialize.dumps([cell.cell_contents for cell in self.py_func.__closure__ or ()])
        tools = sys.implementation.cache_tag, numba.__version__, self.targetctx.codegen().magic_tuple()
        name = f"{self.py_func.__module__}.{self.py_func.__name__}".removeprefix("decontam_spark.")
        return Slot(name, repr((described(signature), captured, tools)), self._stamp)

    def _load(self, slot: Slot) -> bool:
        if (code := slot.read()) is None:
            return False
        self.targetctx.refresh()  # which registers the symbols that machine code may refer to
        self.add_overload(compiler.CompileResult._rebuild(self.targetctx, *pickle.loads(code)))
        return True

    def _build(self, signature: tuple[Any, ...], slot: Slot) -> None:
        result = self._compiler.compile(signature, None)
        self.add_overload(result)
        if not result.library.has_dynamic_globals:  # addresses, which hold only in this process
            slot.write(serialize.dumps(result._reduce()))
