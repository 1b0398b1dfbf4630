"""What a `--benchmark` value means."""

import json
from collections.abc import Callable, Sequence

from decontam_spark.errors import InputError
from decontam_spark.records import Benchmark, FileInfo, Item
from decontam_spark.storage import Storage
from decontam_spark.storage.patterns import expand


def _items(storage: Storage, name: str, files: Sequence[FileInfo]) -> tuple[Item, ...]:
    items: list[Item] = []
    for file in files:
        for number, line in enumerate((storage.read(file.uri) or b"").splitlines(), 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
                question = row["question"] if "question" in row else row["text"]
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"{file.uri}, line {number} is not a JSON object with `question` or `text`. Correct it."
                ) from None
            choices, answer = tuple(map(str, row.get("choices") or ())), row.get("answer", "")
            if choices and isinstance(answer, int) and 0 <= answer < len(choices):
                answer = choices[answer]
            items.append(Item(name, str(row.get("id", len(items))), len(items), question, choices, str(answer)))
    if not items:
        raise InputError(f"The benchmark {name} has no items. Check the path given to --benchmark.")
    return tuple(items)


def load_benchmarks(storage: Storage, sources: Sequence[str], warn: Callable[[str], None]) -> list[Benchmark]:
    """The benchmarks that these sources name, in order of name."""
    if not sources:
        raise InputError("There is nothing to look for. Give --benchmark a file or a folder.")
    found: dict[str, Benchmark] = {}
    for source in sources:
        name, _, location = source.partition("=") if "=" in source.split("/")[0] else ("", "", source)
        listing = expand(storage, location)
        files = [file for file in listing.files if file.uri.endswith(".jsonl")]
        if not files:
            raise InputError(f"There is no benchmark at {location}. Give --benchmark JSON Lines files.")
        groups = {name: files} if name else {listing.name(file).removesuffix(".jsonl"): [file] for file in files}
        for each, group in groups.items():
            if each in found:
                raise InputError(f"Two benchmarks are called {each}. Name one with --benchmark NAME=PATH.")
            found[each] = Benchmark(each, location, _items(storage, each, group))
    return [found[name] for name in sorted(found)]
