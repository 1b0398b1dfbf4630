"""Write native/ahead.json: the kernels that a default `decontam check` calls, in order, with their types.

python scripts/list_kernels.py [FILE]
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from decontam_spark.cli.main import main
from decontam_spark.native.dispatch import Kernel
from decontam_spark.native.signatures import described

LIST = Path(__file__).parents[1] / "decontam_spark/native/ahead.json"
LONG = "A barge takes 36 crates up the canal on each of its 9 daily trips. How many crates reach the mill in a day?"
ITEMS = [{"question": LONG, "answer": "324"}, {"question": "Who rang the harbour bell?", "answer": "The pilot"}]


def called() -> list[object]:
    found, compile_ = [], Kernel.compile

    def noting(kernel, signature):
        found.append([f"{kernel.py_func.__module__}:{kernel.py_func.__name__}", described(signature)])
        return compile_(kernel, signature)

    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(os.environ, XDG_CACHE_HOME=scratch),  # so that the index is built
        patch.object(Kernel, "compile", noting),
    ):
        (benchmark := Path(scratch, "quiz.json")).write_text(json.dumps(ITEMS))
        if main(["check", "--benchmark", str(benchmark), LONG]) != 3:
            sys.exit("error: the check did not find its leak.")
    return found


if __name__ == "__main__":
    lines = ",\n".join(map(json.dumps, called()))
    Path(sys.argv[1] if sys.argv[1:] else LIST).write_text(f"[\n{lines}\n]\n")
