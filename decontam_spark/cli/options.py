"""Flags made from `Settings`, so that a flag, its config key and its keyword cannot drift apart."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel

from decontam_spark.config import Settings, flag

F = TypeVar("F", bound=Callable[..., Any])

Config = Annotated[Path | None, typer.Option(help="A TOML file of settings. Flags override it.", metavar="FILE")]

Output = Annotated[str, typer.Argument(help="The --output of a run or a scan.", metavar="OUTPUT")]

_PANELS = {
    "place": "Where",
    "scan": "Reading",
    "index": "Matching",
    "decide": "Deciding and cutting",
    "execution": "Running",
}
_METAVARS = {
    "input": "PATH",
    "benchmark": "SOURCE",
    "output": "PATH",
    "master": "URL",
    "s3_endpoint": "URL",
    "index": "PATH",
    "semantic_vectors": "PATH",
    "run": "OUTPUT",
    "server": "URL",
    "control": "SOURCE",
    "fields": "PART=FIELD",
}


def _parameter(name: str, settings: type[BaseModel]) -> inspect.Parameter:
    field = settings.model_fields[name]
    kind: Any = field.annotation if field.annotation in (bool, int, float) else str
    if field.annotation == tuple[str, ...] or name == "fields":
        kind = list[str]
    names, default = flag(name), field.default
    if default is True:
        names, default = f"{names}/--no-{names[2:]}", "on"
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else str(default or "")
    extra: Any = field.json_schema_extra
    option = typer.Option(
        names,
        help=f"{field.description}{f' Default: {shown}.' if shown else ''}",
        metavar=_METAVARS.get(name, {int: "N", float: "N", bool: " "}.get(kind, "NAME")),
        show_default=False,
        rich_help_panel=extra and _PANELS[extra["stage"]],
    )
    # None means "not given", so that the config file and the preset can show through.
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def with_settings(names: Iterable[str], settings: type[BaseModel] = Settings) -> Callable[[F], F]:
    """Give a command that takes `**settings` a flag for each of these."""

    def decorate(command: F) -> F:
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        parameters = [*own, *(_parameter(name, settings) for name in names)]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate
