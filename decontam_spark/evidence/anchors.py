"""Where the matches lay that decisions name, so that a decision outlasts a release that finds them otherwise."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields

import pyarrow.compute as pc

from decontam_spark.clean.match_ids import ID_LENGTH, without_folder
from decontam_spark.errors import InputError
from decontam_spark.evidence.finished import Finished
from decontam_spark.output.layout import RUN, Output, Stored
from decontam_spark.settings.specs import Anchor, Rule
from decontam_spark.version import __version__

_FILE = f"{RUN}/anchors.json"


class _Anchors(Stored):
    anchors: tuple[Anchor, ...] = ()


def stored_anchors(output: Output) -> tuple[Anchor, ...]:
    return (output.load(_FILE, _Anchors) or _Anchors()).anchors


def _in_evidence(finished: Finished, ids: set[str]) -> Iterator[Anchor]:
    names = [field.name for field in fields(Anchor)]
    for table in finished.tables("matches"):
        if "match" in table.column_names:  # format 1 has no ids
            named = pc.utf8_slice_codeunits(pc.field("match"), 0, ID_LENGTH).isin(ids)
            yield from (Anchor(**row) for row in table.filter(named).select(names).to_pylist())


def anchor_rules(rules: Sequence[Rule], earlier: Finished) -> tuple[Anchor, ...]:
    """Give an output's anchors. If another release made it, first store those that its evidence has for the rules."""
    known = stored_anchors(earlier.output)
    ids = {without_folder(rule.match) for rule in rules if rule.match} - {without_folder(each.match) for each in known}
    found: list[Anchor] = []
    with suppress(InputError):  # the run makes damaged evidence again, and warns of the rules that then fit nothing
        if ids and earlier.report().version != __version__:
            found.extend(_in_evidence(earlier, ids))
    if found:
        earlier.output.save(_FILE, _Anchors(anchors=(*known, *found)))
    return (*known, *found)
