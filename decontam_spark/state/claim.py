"""Whether a run may write to an output, given what is there."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from decontam_spark.config import Settings, flag, setting_names
from decontam_spark.errors import InputError
from decontam_spark.records import Warn
from decontam_spark.state.layout import RUN, Output, Stored
from decontam_spark.state.lock import LOCKS, Lease
from decontam_spark.state.manifest import MANIFEST, Manifest, sweep
from decontam_spark.storage import canonical

SETTINGS = f"{RUN}/settings.json"


class StoredSettings(Stored):
    settings: dict[str, Any]
    # Set until an --overwrite run ends, so that repeating that command resumes instead of starting again.
    overwriting: bool = False


def require_ours_or_empty(output: Output, marker: str = SETTINGS) -> None:
    if output.storage.stat(output.root):
        raise InputError(f"The output {output.root} is a file. Give --output a new or empty folder.")
    if output.storage.stat(output.uri(marker)):
        return
    for name in output.sizes():
        if not name.startswith((LOCKS, f"{RUN}/staging/")) and not name.rpartition("/")[2].startswith("."):
            raise InputError(
                f"The output {output.root} holds files that this command did not write, such as {name}. "
                "Give --output a new or empty folder; --overwrite replaces only this tool's own files."
            )


def require_no_strangers(output: Output, sizes: Collection[str], manifest: Manifest) -> None:
    """A reader of data/ would take a stranger's rows for clean ones."""
    for name in sizes:
        looks_like_data = re.search(r"\.(parq|pq|json|ndjson|zst)", name.lower())
        if name.startswith("data/") and looks_like_data and name not in manifest.files and "/." not in name:
            raise InputError(f"{output.uri(name)} was not written by decontam, nor scanned. Move it out of data/.")


def _changes(stored: StoredSettings, settings: Settings, may_decide_anew: bool) -> dict[str, str]:
    fixed = settings.of_stages("index", "scan") | ({} if may_decide_anew else settings.of_stages("decide"))
    before = Settings().model_dump(mode="json") | stored.settings
    return {
        name: f"{flag(name)} was {json.dumps(before[name])}, now {json.dumps(value)}"
        for name, value in fixed.items()
        if before[name] != value
    }


def claim(output: Output, lease: Lease, settings: Settings, may_decide_anew: bool) -> Manifest:
    """Record the settings, and return what earlier runs left that this one may build on."""
    stored = output.load(SETTINGS, StoredSettings)
    manifest = output.load(MANIFEST, Manifest) or Manifest()
    changes = _changes(stored, settings, may_decide_anew) if stored else {}
    if changes and not settings.overwrite:
        can_apply = manifest.run and changes.keys() <= set(setting_names("decide"))
        cheaper = " `decontam apply` makes such a change without scanning again." if can_apply else ""
        raise InputError(
            f"{output.root} was made with other settings: {'; '.join(changes.values())}. "
            f"Pass --overwrite to replace it, or choose another --output.{cheaper}"
        )
    if stored and settings.overwrite and (changes or not stored.overwriting):
        manifest = manifest.distrusted()
        output.save(MANIFEST, manifest)
        sweep(output, lease)
    if not stored or settings.overwrite:
        record_settings(output, settings, overwriting=settings.overwrite)
    return manifest


def record_settings(output: Output, settings: Settings, overwriting: bool = False) -> None:
    values = settings.of_stages("place", "index", "scan", "decide")
    values |= {"preset": settings.preset, "split_mb": settings.split_mb, "max_bad_rows": settings.max_bad_rows}
    values["input"] = [canonical(location) for location in settings.input]  # `apply` may run in another folder
    record = StoredSettings(settings=values, overwriting=overwriting)
    if output.load(SETTINGS, StoredSettings) != record:
        output.save(SETTINGS, record, indent=1)


def check_removals(
    manifest: Manifest, shards: Collection[str], benchmarks: Mapping[str, str], settings: Settings, warn: Warn
) -> None:
    """A mount that failed or a wrong path looks just like input that was removed on purpose."""
    allowed = settings.overwrite or settings.allow_removals
    gone = sorted(set(manifest.shards) - set(shards))
    if 2 * len(gone) > len(manifest.shards) and not allowed:
        raise InputError(
            f"{len(gone)} of the {len(manifest.shards)} shards behind this output are no longer in the input, "
            f"such as {gone[0]}. Check --input, or pass --allow-removals to delete their output."
        )
    if (dropped := sorted(manifest.benchmarks.keys() - benchmarks.keys())) and not allowed:
        raise InputError(
            f"This output was cleaned of {', '.join(dropped)}, which --benchmark no longer gives. "
            "Add it again, or pass --allow-removals to let its leaks back in."
        )
    if gone:
        warn(f"Shards no longer in the input, whose output will be removed: {len(gone)}, such as {gone[0]}.")
    for name, content in manifest.benchmarks.items():
        if benchmarks.get(name, content) != content:
            warn(f"The benchmark {name} has changed since the last run, so every shard is scanned again.")
