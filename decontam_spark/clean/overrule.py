"""Which of a reviewer's rules applies to each match."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import pyarrow as pa

from decontam_spark.clean.match_ids import without_folder
from decontam_spark.clean.model_labels import label_of
from decontam_spark.detect.index.stored import Index
from decontam_spark.settings.specs import RULINGS, SELECTORS, Rule


class Overruled(NamedTuple):
    rules: list[Rule | None]  # by match: the one that applies
    fitting: Counter[int]  # by rule: the matches that fit it, whether or not it is their most specific


def _specificity(names: tuple[str, ...]) -> tuple[object, ...]:
    """Rank a rule's selectors: a match's own id first, then more selectors, then the narrower ones."""
    return "match" in names, len(names), [name in names for name in SELECTORS]


class Rulebook:
    """Looks up the rules that fit a match. It is made once for a task, so a part costs only its own matches."""

    def __init__(self, rules: Sequence[Rule], folder_tags: Collection[str]) -> None:
        self._rules = rules
        by_selectors: dict[tuple[bool, tuple[str, ...]], dict[tuple[str, ...], list[int]]] = defaultdict(dict)
        for number, rule in enumerate(rules):
            selection = rule.selection
            # A shard's name gains or loses folders as other inputs come and go, and its decisions must outlast that.
            if rule.match and rule.match.removeprefix(without_folder(rule.match)) not in folder_tags:
                selection["match"] = without_folder(rule.match)
            by_person = label_of(rule) is None
            by_selectors[by_person, tuple(selection)].setdefault(tuple(selection.values()), []).append(number)
        # Any rule of a person comes before any of a model.
        ranked = sorted(by_selectors, key=lambda key: (key[0], _specificity(key[1])), reverse=True)
        self._tables = [(key[1], by_selectors[key]) for key in ranked]

    def _first(self, numbers: Collection[int]) -> Rule:
        """Choose among rules that fit alike: the most cautious, and then the earliest."""
        order = list(RULINGS)
        return self._rules[min(numbers, key=lambda number: (order.index(self._rules[number].decision), number))]

    def overrule(self, matches: pa.Table, index: Index, input_name: str) -> Overruled:
        """Find the rule for each of some matches, which all lie in the named input."""
        found = Overruled([None] * len(matches), Counter())
        if not self._rules:
            return found
        columns = ["match", "former_ids", "source", "kind", "item", "others"]
        for at, match in enumerate(matches.select(columns).to_pylist()):
            match["input"] = input_name
            names = [index.name(item) for item in (match["item"], *match["others"])]
            own = dict.fromkeys((match["match"], without_folder(match["match"])))
            former = {*match["former_ids"], *map(without_folder, match["former_ids"])} - own.keys()
            for selectors, table in self._tables:
                for ids in (*({each} for each in own), former):
                    views = [
                        match | {"match": each, "benchmark": name[0], "item": name[1]} for each in ids for name in names
                    ]
                    keys = {tuple(view[selector] for selector in selectors) for view in views}
                    fitting = {number for key in keys for number in table.get(key, ())}
                    found.fitting.update(fitting)
                    if fitting and found.rules[at] is None:
                        found.rules[at] = self._first(fitting)
                    if "match" not in selectors:
                        break
        return found
