"""`Settings`, split by who uses them. A fingerprint takes a whole spec, so no new field can be left out of one."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

S3Access = tuple[str | None, tuple[str, ...], tuple[str, ...], str | None]  # for `Storage.from_environment`
MatcherName = Literal["ngram", "fuzzy", "minhash", "semantic"]
Action = Literal["excise", "drop", "tag"]
Kind = Literal["copy", "rewrite", "variant", "canary", "source", "phrase"]
KINDS: dict[Kind, str] = {
    "copy": "The item, verbatim or retyped, or a distinctive part that gives it away",
    "rewrite": "The same problem in other words, or in another language",
    "variant": "The item's own wording with other numbers, or another question on the same set-up",
    "canary": "The benchmark's canary string",
    "source": "The passage or quotation that the item draws on, without its question",
    "phrase": "Stock wording, a formula, drawing code or an idiom, in some other problem",
}
DECISIONS = {
    "leak": "leak",
    "spared": "spared for its kind",
    "boilerplate": "spared as boilerplate",
    "below_threshold": "below threshold",
    "kept": "kept by a reviewer",
}
CUT_BY_DEFAULT: tuple[Kind, ...] = ("copy", "rewrite", "variant", "canary")
LIKELY = 0.5  # the confidence from which the judge accepts a match. One that has less is a near miss
LOWEST_THRESHOLD = 0.6  # of `minhash`. The scan keeps matches down to it, so that it can change without another scan
# At these thresholds the judge alone decides. A higher one also demands its score, and a lower one lets in the near
# misses that have it.
NEUTRAL_THRESHOLDS = {"fuzzy": 0.7, "semantic": 0.8}
SIFTED = ("fuzzy", "semantic")  # their candidates are no matches until the judge has seen them
LIST_MARK = "[]"  # ends the name of a text column that holds lists
ALL_TEXT = "*"  # as the text column: every field
DEFAULT_TEXT = ("text",)  # which stands for every field where there is no such column
USUAL_MEASURES = "usual"  # among the columns to make null in pieces: all that are known by their names
BLOCKING = "block"  # stands for the matcher in the match of a blocked source
# What corpora of code call their columns: The Stack and StarCoder's data, The Stack v2, github-code and their kin.
CODE_COLUMNS = ("content", "code")
REPOSITORY_COLUMNS = ("max_stars_repo_name", "repo_name", "repository_name")
PATH_COLUMNS = ("max_stars_repo_path", "path", "file_path", "filepath", "file_name", "filename")
EXTENSION_COLUMNS = ("ext", "extension")
LANGUAGE_COLUMNS = ("lang", "language")
ABOUT_CODE = (*REPOSITORY_COLUMNS, *PATH_COLUMNS, *EXTENSION_COLUMNS, *LANGUAGE_COLUMNS)


@dataclass(frozen=True)
class Columns:
    text: tuple[str, ...] = DEFAULT_TEXT
    id: str | None = None
    source: str | None = None
    measures: tuple[str, ...] = ()  # of the text, which are null in a piece

    @property
    def scanned(self) -> dict[str, Any]:
        """All of this that a scan depends on."""
        return {"text": self.text, "id": self.id, "source": self.source}

    @property
    def whole_rows(self) -> bool:
        """Chat and instruction rows are matched across their turns, and cannot be cut."""
        return len(self.text) > 1 or self.text[0].endswith(LIST_MARK) or self.text[0] == ALL_TEXT

    @property
    def labels(self) -> dict[str, str]:
        """By flag."""
        return {option: name for option, name in (("--id-column", self.id), ("--source-column", self.source)) if name}

    @property
    def to_read(self) -> tuple[str, ...]:
        """All that a scan looks at. Those about code need not be there."""
        return (*self.text, *self.labels.values(), *ABOUT_CODE)


@dataclass(frozen=True)
class Matching:
    """What an index is built with. The settings of a matcher that is not in use are empty."""

    matchers: tuple[MatcherName, ...]
    ngram: int
    markup: bool
    whole_items: bool
    spare_generic: bool
    measures: bool
    notation: bool = False
    judge: bool = False
    canary: tuple[str, ...] = ()
    minhash_shingle: int = 0
    semantic_model: str = ""
    semantic_mode: str = ""
    semantic_judge: str = ""

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Matching":
        return replace(cls(**values), matchers=tuple(values["matchers"]), canary=tuple(values.get("canary", ())))

    @property
    def values(self) -> dict[str, Any]:
        """As JSON, and as settings."""
        used = {name: value for name, value in asdict(self).items() if value or isinstance(value, bool)}
        return used | {"matchers": list(self.matchers), "canary": list(self.canary)}

    @property
    def weighs_words(self) -> bool:
        """Some matchers need the judge to sift their candidates, even where no match is to be given a kind."""
        return self.judge or any(name in SIFTED for name in self.matchers)

    @property
    def models(self) -> list[str]:
        return [name for name in (self.semantic_model, self.semantic_judge) if name]


SPARED = ("spared", "boilerplate", "kept")  # the decisions that leave a counted match in the data
# What a reviewer may say of a match. Among rows that fit alike, the first of these wins.
RULINGS = {"cut": "a leak", "accept": "a leak that may stay", "keep": "no leak"}
SELECTORS = ("match", "item", "source", "kind", "benchmark", "input")  # the most specific first


@dataclass(frozen=True)
class Rule:
    """A row of a decisions file. It applies to the matches that fit all of its filled selectors."""

    decision: Literal["keep", "accept", "cut"]
    reason: str = ""
    match: str = ""
    item: str = ""
    source: str = ""
    kind: str = ""
    benchmark: str = ""
    input: str = ""

    @property
    def selection(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in SELECTORS if getattr(self, name)}


@dataclass(frozen=True)
class Anchor:
    """A match as an earlier release's evidence had it. Its id also names today's matches of that item in that place."""

    match: str
    shard: str
    row: int
    id: str | None
    benchmark: str
    item: str
    start: int
    end: int


@dataclass(frozen=True)
class Deciding:
    max_docs: int
    thresholds: Mapping[str, float]  # by matcher
    cut: tuple[Kind, ...]
    rules: tuple[Rule, ...] = ()
    folder_tags: tuple[str, ...] = ()  # those in the rules' match ids that name a folder of the corpus
    anchors: tuple[Anchor, ...] = ()


@dataclass(frozen=True)
class Cutting:
    action: Action  # never "excise" for rows that cannot be cut
    window: int
    min_piece: int
    unit: Literal["tokens", "characters"]
    max_pieces: int
    drop_code: bool
    widen_cuts: bool
    cut_solutions: bool


@dataclass(frozen=True)
class Resources:
    """What a process has for the semantic matcher. None of it decides a match."""

    vectors: str = ""  # where the corpus's are kept
    s3: S3Access = (None, (), (), None)
    folders: Mapping[str, str] = field(default_factory=dict)  # of the models that the driver sent
    device: str | None = None
    threads: int | None = None
    embedded: Counter[str] = field(default_factory=Counter)  # a meter of characters, by model
