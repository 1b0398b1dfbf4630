"""Whether a run may write to an output, given what is there."""

import json
import re
from collections.abc import Collection
from typing import Any

from decontam_spark.errors import InputError
from decontam_spark.output import legacy
from decontam_spark.output.layout import RUN, Output, Stored
from decontam_spark.output.lock import LOCKS
from decontam_spark.output.manifest import CARD, Manifest, digest_of, load_manifest
from decontam_spark.settings.fields import InputSettings, flag, load_settings, setting_names
from decontam_spark.settings.resolve import Resolved
from decontam_spark.storage import canonical, folders_of, is_local
from decontam_spark.storage.checksums import is_sealed

SETTINGS = f"{RUN}/settings.json"


class StoredSettings(Stored):
    settings: dict[str, Any]
    text_columns: dict[str, tuple[str, ...]] = {}  # noqa: RUF012  # by input
    automatic: list[str] | None = None  # the settings that were left to the data. Older outputs do not say


def require_ours_or_empty(output: Output, marker: str = SETTINGS) -> None:
    if output.storage.stat(output.root):
        raise InputError(f"The output {output.root} is a file. Give --output a new or empty folder.")
    if output.storage.stat(output.uri(marker)):
        return
    for name in output.files():
        if not name.startswith((LOCKS, f"{RUN}/staging/")) and not name.rpartition("/")[2].startswith("."):
            raise InputError(
                f"The output {output.root} holds files that this command did not write, such as {name}. "
                "Give --output a new or empty folder; --overwrite replaces only this tool's own files."
            )


def look_over(output: Output, manifest: Manifest) -> tuple[list[str], bool]:
    """Other people's files that lie where the data goes, and whether the manifest's own are all untouched."""
    foreign, untouched = [], 0
    for name, found in output.listing():
        if not name.startswith(f"{RUN}/") and (file := manifest.files.get(name)):
            untouched += found.version == file.version
        elif name.partition("/")[0] == "data":
            foreign.append(name)
    return sorted(foreign), untouched == len(manifest.files)


def require_room(output: Output, foreign: Collection[str], names: Collection[str]) -> None:
    """Whatever would stop the publishing of `names` halfway, or let other people's rows pass for clean ones."""
    folders = {folder for name in names for folder in folders_of(name)}
    for name in foreign:
        if (
            name.startswith("data/")
            and re.search(r"\.(parq|pq|json|ndjson|zst|csv|tsv|arrow|feather)[^/]*$", name.lower())
            and "/." not in name
        ):
            raise InputError(f"{output.uri(name)} was not written by decontam, nor scanned. Move it out of data/.")
        if name in folders or any(folder in names for folder in folders_of(name)):
            raise InputError(f"{output.uri(name)} is in the way of a cleaned shard. Move it out of data/.")
    for name in names if is_local(output.root) else ():
        if len(name.rpartition("/")[2].encode()) > 255:
            raise InputError(f"The name {name} would be too long for a file. Give its shard a shorter one.")


def is_users_card(output: Output, manifest: Manifest) -> bool:
    content = output.read(CARD)
    if content is None or is_sealed(content):
        return False
    recorded = manifest.files.get(CARD)
    return not legacy.is_unsealed_card(digest_of(CARD, content), recorded.digest if recorded else None)


def _follows_data(name: str, before: Any, stored: StoredSettings, settings: Resolved) -> bool:
    """Tell whether a setting was left to the data both then and now, so that it may change as inputs come and go."""
    if name not in settings.automatic:
        return False
    return before in settings.automatic[name] if stored.automatic is None else name in stored.automatic


def _changes(stored: StoredSettings, settings: Resolved, may_decide_anew: bool) -> list[tuple[str, str]]:
    """List each setting that differs, with the words for it."""
    fixed = settings.of_stages("index", "scan") | ({} if may_decide_anew else settings.of_stages("decide"))
    before = load_settings(preset=stored.settings.get("preset")).model_dump(mode="json") | stored.settings
    # A release that lacked a setting made no choice of it, and its output is decided anew in any case.
    for name in set(setting_names("decide")) - stored.settings.keys():
        fixed.pop(name, None)
    changes = [
        (name, f"{flag(name)} was {json.dumps(before[name])}, now {json.dumps(value)}")
        for name, value in fixed.items()
        if before[name] != value and not _follows_data(name, before[name], stored, settings)
    ]
    for each in sorted(stored.text_columns.keys() & settings.text_columns.keys()):
        for name, value in settings.inputs.get(each, InputSettings()).model_dump(mode="json").items():
            if name in fixed and (was := before["inputs"].get(each, {}).get(name)) != value:
                changes.append((name, f"{name} of {each} was {json.dumps(was)}, now {json.dumps(value)}"))
    return changes


def changed_settings(output: Output, settings: Resolved) -> bool:
    """Tell whether the output was made with other settings for scanning or deciding."""
    stored = output.load(SETTINGS, StoredSettings)
    return stored is not None and bool(_changes(stored, settings, may_decide_anew=False))


def claim(output: Output, settings: Resolved, may_decide_anew: bool) -> Manifest:
    """What earlier runs published. All of it stays as it is, and valid, until this run publishes in its turn."""
    stored, manifest = output.load(SETTINGS, StoredSettings), load_manifest(output)
    if stored is None or manifest is None:
        record_settings(output, settings)  # which marks the folder as ours
        return manifest or Manifest()
    if (changes := _changes(stored, settings, may_decide_anew)) and not settings.overwrite:
        can_apply = manifest.run and dict(changes).keys() <= set(setting_names("decide"))
        cheaper = " `decontam apply` makes such a change without scanning again." if can_apply else ""
        raise InputError(
            f"{output.root} was made with other settings: {'; '.join(words for _, words in changes)}. "
            f"Pass --overwrite to replace it, or choose another --output.{cheaper}"
        )
    return manifest


def record_settings(output: Output, settings: Resolved) -> None:
    values = settings.of_stages("place", "index", "scan", "decide")
    values |= {"preset": settings.preset, "split_mb": settings.split_mb, "max_bad_rows": settings.max_bad_rows}
    values["input"] = [canonical(location) for location in settings.input]  # `apply` may run in another folder
    values |= {name: list(some) for name in ("s3_unsigned", "s3_requester_pays") if (some := getattr(settings, name))}
    if settings.s3_encryption:
        values["s3_encryption"] = settings.s3_encryption
    stored, text_columns = output.load(SETTINGS, StoredSettings), settings.text_columns
    if settings.keep_gone:
        values["keep_gone"] = True
        text_columns = (stored.text_columns if stored else {}) | text_columns  # `verify` reads kept copies by these
    record = StoredSettings(settings=values, text_columns=text_columns, automatic=list(settings.automatic))
    if stored != record:
        output.save(SETTINGS, record, indent=1)
