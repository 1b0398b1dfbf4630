"""Fill Numba's cache, so that an environment packed afterwards need not compile on every executor.

python -m decontam_spark.pipeline.precompile
"""

import json
import tempfile
from pathlib import Path

from decontam_spark.config import load_settings
from decontam_spark.pipeline.plan import make_plan, obtain_index, with_shape
from decontam_spark.stages import tasks
from decontam_spark.stages.count import Boilerplate
from decontam_spark.stages.tally import Tally

_LONG = " ".join(f"word{number}" for number in range(30))
_SHORT = {"question": "Who rang the harbour bell?", "answer": "The pilot"}


def work_alone(corpus: Path, benchmark: Path | str, output: Path | str, **settings: object) -> Tally:
    """A worker's two passes over a corpus, in this process, with nothing counted as boilerplate."""
    plan = make_plan(load_settings(None, input=corpus, benchmark=benchmark, output=output, **settings), lambda _: None)
    index = obtain_index(plan)
    if shapes := dict(tasks.scan_task(plan.job, index, plan.parts)).get(tasks.SHAPES):
        plan = with_shape(plan, shapes.merged())
    nothing = {plan.job.settings.max_docs: Boilerplate({})}
    return dict(tasks.rewrite_task(plan.job, index, [(part, {}) for part in plan.parts], nothing))[tasks.TOTALS]


def precompile() -> None:
    texts = [_LONG, _LONG.replace("word9", "other").replace("word19", "other"), " ".join(_SHORT.values())]
    with tempfile.TemporaryDirectory() as scratch:
        corpus, benchmark = Path(scratch, "corpus.jsonl"), Path(scratch, "benchmark.json")
        corpus.write_text("\n".join(json.dumps({"text": text}) for text in texts))
        benchmark.write_text(json.dumps([{"question": _LONG}, _SHORT]))
        work_alone(corpus, benchmark, Path(scratch, "output"), matchers="ngram,fuzzy,minhash")


if __name__ == "__main__":
    precompile()
