"""Flags made from `Settings`, so that a flag, its config key and its keyword cannot drift apart."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_origin

import typer
from pydantic import BaseModel

from decontam_spark.settings.fields import Settings, flag

F = TypeVar("F", bound=Callable[..., Any])

Config = Annotated[Path | None, typer.Option(help="A TOML file of settings. Flags override it.", metavar="FILE")]

Output = Annotated[str, typer.Argument(help="The --output of an earlier command.", metavar="OUTPUT")]

# What most runs need. With --config, these open the help, and the rest follow by stage.
_COMMON = {"input", "benchmark", "output", "preset", "text_column", "id_column", "source_column"}
_COMMON |= {"matchers", "cut", "action", "output_format"}
_PANELS = {
    "place": "Where",
    "scan": "Reading",
    "index": "Matching",
    "decide": "Deciding and cutting",
    "execution": "Running",
}
_METAVARS = {
    **dict.fromkeys(("input", "output", "index", "semantic_vectors", "corpus", "haystack", "primer"), "PATH"),
    **dict.fromkeys(("benchmark", "control"), "SOURCE"),
    **dict.fromkeys(("master", "s3_endpoint", "server", "judge_server", "splitter_server"), "URL"),
    **dict.fromkeys(("model", "semantic_model", "semantic_judge", "judge", "splitter", "nli"), "MODEL"),
    **dict.fromkeys(("s3_unsigned", "s3_requester_pays"), "BUCKET"),
    **dict.fromkeys(("matchers", "cut"), "NAME,NAME"),
    "canary": "TEXT",
    "block_source": "PATTERN",
    "run": "OUTPUT",
    "decisions": "FILE",
    "max_loss": "SHARE",
    "request_options": "JSON",
    "lengths": "N,N",
    "fields": "PART=FIELD",
}


def _parameter(name: str, settings: type[BaseModel], show_default: bool) -> inspect.Parameter:
    field = settings.model_fields[name]
    kind: Any = field.annotation if field.annotation in (bool, int, float) else str
    if get_origin(field.annotation) in (tuple, dict) or name == "lengths":  # or a repeat would silently replace
        kind = list[str]
    names, default = flag(name), field.default
    if default is True:
        names, default = f"{names}/--no-{names[2:]}", "on"
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else str(default or "")
    extra: Any = field.json_schema_extra
    option = typer.Option(
        names,
        help=f"{field.description}{f' Default: {shown}.' if shown and show_default else ''}",
        metavar=" " if kind is bool else _METAVARS.get(name, "N" if kind in (int, float) else "NAME"),
        show_default=False,
        rich_help_panel=_PANELS[extra["stage"]] if extra and name not in _COMMON else None,
    )
    # None means "not given", so that the config file and the preset can show through.
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def with_settings(
    names: Iterable[str], settings: type[BaseModel] = Settings, show_defaults: bool = True
) -> Callable[[F], F]:
    """Give a command that takes `**settings` a flag for each of these."""

    def decorate(command: F) -> F:
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        arguments = [each for each in own if each.default is each.empty]
        options = [each.replace(kind=each.KEYWORD_ONLY) for each in own if each.default is not each.empty]
        parameters = [*arguments, *(_parameter(name, settings, show_defaults) for name in names), *options]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate
