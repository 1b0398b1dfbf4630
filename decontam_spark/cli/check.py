"""`decontam check`: the verdict on one text."""

import json
import sys
from dataclasses import asdict
from typing import Annotated, Any

import typer

from decontam_spark.cli.options import Config, with_settings
from decontam_spark.cli.terminal import clipped, say, warn
from decontam_spark.errors import InputError
from decontam_spark.notices import Code
from decontam_spark.settings.fields import S3_SETTINGS, load_settings, setting_names

_SHOWN_CHARACTERS = 600
_THRESHOLDS = [name for name in setting_names("decide") if name.endswith("_threshold")]


def _warn(message: str, code: Code) -> None:
    if code not in ("items_unprotected", "items_partly_protected"):  # a line for each benchmark would bury the verdict
        warn(message, code)


def _show(heading: str, found: dict[str, Any], style: str) -> None:
    kind = f" ({found['kind']})" if found["kind"] else ""
    say(f"{heading}: {found['benchmark']}, item {found['item']}{kind}", style)
    for label, name in (("Item", "item_text"), ("Role", "role"), ("Matched", "matched"), ("Reason", "reason")):
        if found[name]:
            say(f"  {label + ':':9}{clipped(found[name], _SHOWN_CHARACTERS)}")


@with_settings(["benchmark", "index", "fields", "preset", *setting_names("index"), "cut", *_THRESHOLDS, *S3_SETTINGS])
def check(
    text: Annotated[str, typer.Argument(help="The text, or - to read it from standard input.", metavar="TEXT")],
    as_json: Annotated[bool, typer.Option("--json", metavar=" ", help="Print the verdict as JSON.")] = False,
    config: Config = None,
    **given: Any,
) -> None:
    """Say whether one text holds a leak, and why. Exits 3 if it does."""
    from decontam_spark.clean.cleaner import Cleaner, Policy
    from decontam_spark.evidence.decisions import rules_of
    from decontam_spark.frames.values import check_text
    from decontam_spark.indexes.making import index_in_memory
    from decontam_spark.storage.decoding import decoded

    text = decoded(sys.stdin.buffer.read(), "Standard input", warn) if text == "-" else text
    if not text.strip():
        raise InputError("There is no text to check. Give it as an argument, or - and the text on standard input.")
    index, settings = index_in_memory(load_settings(config, **given), _warn)
    checked = check_text(text, Cleaner(index, Policy.of(settings, rules_of(settings, warn))))
    if as_json:
        print(json.dumps(asdict(checked), indent=1))
    elif checked.leak:
        for found in checked.leaks:
            _show("Leak", found, "red")
    else:
        say("No leak.", "green")
        if checked.nearest:
            _show("Spared" if checked.spared else "Nearest", checked.nearest, "")
    if checked.leak:
        raise typer.Exit(3)
