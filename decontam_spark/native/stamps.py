"""Stamp a kernel with the source of everything that it may have compiled in.

Callees and constants from other files are in its machine code too, and pip leaves the cache behind when it upgrades the
package, so a stale kernel would hash text in the old way.
"""

import functools
import hashlib
import re
import sys
from importlib.resources import files

from decontam_spark.version import __version__

_IMPORT = re.compile(rb"^from (decontam_spark[\w.]*) import (\([^)]*\)|.*)", re.M)


def _source(module: str) -> bytes:
    """Read a module together with its tables, such as alphabet.npz beside alphabet.py. They may be in a zip."""
    loaded = sys.modules[module]
    stem = "__init__" if hasattr(loaded, "__path__") else module.rpartition(".")[2]
    own = [each for each in files(loaded.__package__ or "").iterdir() if each.name.startswith(f"{stem}.")]
    return b"".join(each.read_bytes() for each in sorted(own, key=lambda each: each.name))


@functools.cache
def _digest_and_imports(module: str) -> tuple[bytes, list[str]]:
    """Hash a module, and list the modules of this package that it imports at its top."""
    source, found = _source(module), []
    for base, names in _IMPORT.findall(source):
        found += [base.decode(), *(f"{base.decode()}.{name}" for name in re.findall(r"\w+", names.decode()))]
    return hashlib.sha256(source).digest(), [each for each in dict.fromkeys(found) if each in sys.modules]


@functools.cache
def source_stamp(module: str) -> bytes:
    """Hash the release's number, a module that is being imported, and all that it imports, directly or not."""
    modules, stamp = [module], hashlib.sha256(__version__.encode())
    for each in modules:  # which grows
        digest, imports = _digest_and_imports(each)
        stamp.update(digest)
        modules += [imported for imported in imports if imported not in modules]
    return stamp.digest()
