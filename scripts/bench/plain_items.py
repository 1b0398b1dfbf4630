"""Write benchmarks as rows of `question` and `answer`, which is all that other decontaminators read.

python scripts/bench/plain_items.py BENCHMARKS FOLDER

A task's tests, patch and other texts go into its answer, so that a peer is given all that this tool indexes.
"""

import json
import sys
from pathlib import Path

from decontam_spark.benchmarks.sources import load_benchmarks
from decontam_spark.records import Item
from decontam_spark.storage import Storage


def plain(item: Item) -> dict[str, object]:
    parts = (item.passage, item.question), (item.answer, *(each.text for each in item.texts))
    question, answer = ("\n".join(filter(None, some)) for some in parts)
    if not question:  # a translation or a document has only its texts
        question, answer = answer, ""
    return {"question": question, "choices": item.choices, "answer": answer}


def main(benchmarks: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for benchmark in load_benchmarks(Storage(), [benchmarks], lambda *_: None):
        (folder / f"{benchmark.name}.jsonl").write_text("".join(f"{json.dumps(plain(i))}\n" for i in benchmark.items))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
