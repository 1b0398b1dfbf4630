"""What every matcher is given, and what it yields."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from decontam_spark.config import Settings
from decontam_spark.records import Array
from decontam_spark.text.tokens import Texts, Tokens

if TYPE_CHECKING:
    from decontam_spark.matchers.entries import Material
    from decontam_spark.matchers.index import Index

# Among a match's keys: a position that is no evidence, and one that lies in a template.
NO_KEY, TEMPLATE_KEY = -1, -2


@dataclass(frozen=True, slots=True)
class Match:
    """Tokens `first` to `end` of a chunk resemble an item."""

    first: int
    end: int
    item: int
    score: float
    # The item is there in full, so it is a leak however many documents have it.
    whole: bool
    # Ids of the n-grams that the match rests on, whose documents are counted over the whole corpus.
    keys: Sequence[int] | Array = ()
    others: Sequence[int] = ()  # items that fit as well

    def moved(self, by: int) -> "Match":
        return Match(self.first + by, self.end + by, self.item, self.score, self.whole, self.keys, self.others)


@dataclass(frozen=True)
class Chunk:
    texts: Texts
    tokens: Tokens


class Matcher(Protocol):
    """A module with these two functions, whose name is listed in `config.MatcherName`."""

    def build(self, material: "Material", settings: Settings) -> Mapping[str, Array]: ...

    def find(self, chunk: Chunk, index: "Index", settings: Settings) -> Iterable[Match]: ...
