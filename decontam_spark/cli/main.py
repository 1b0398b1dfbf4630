"""`decontam`: the table of commands, and the exit status."""

import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from decontam_spark.cli import (
    adjudicate,
    audit,
    benchmarks,
    check,
    diff,
    estimate,
    export,
    rescore,
    review,
    run,
    selftest,
)
from decontam_spark.cli.compiling import compiling_on_all_cores
from decontam_spark.cli.terminal import say
from decontam_spark.errors import OUT_OF_MEMORY, DecontamError
from decontam_spark.version import __version__

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for command in (
    run.run,
    check.check,
    run.verify,
    review.review,
    adjudicate.adjudicate,
    diff.diff,
    run.scan,
    run.apply,
    export.export,
    rescore.rescore,
    benchmarks.benchmarks,
    benchmarks.index,
    selftest.selftest,
    estimate.estimate,
):
    app.command()(command)
app.command(context_settings=audit.CONTEXT)(audit.audit)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", metavar=" ", help="Show the version.")] = False,
) -> None:
    """Remove benchmark leaks from language-model training text.

    Exit status: 0 done, 1 the run failed, 2 bad arguments or input, 3 check or verify found a leak, 4 past --max-loss.
    """
    if version:
        say(__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        say(context.get_help())


def _fail(message: str) -> None:
    say(f"error: {' '.join(message.splitlines())}", "red", stderr=True)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # under cron, the locale may be ASCII
    try:
        with compiling_on_all_cores():
            return int(app(arguments, prog_name="decontam", standalone_mode=False) or 0)
    except DecontamError as error:
        _fail(str(error))
        return error.exit_code
    except MemoryError:
        _fail(OUT_OF_MEMORY)
        return DecontamError.exit_code
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer has moved its usage errors between releases
            raise
        message = error.format_message().rstrip(".")
        glob = " Put a glob in quotes, so that the shell does not expand it." * ("extra argument" in message)
        _fail(f"{message}.{glob} See --help.")
        return 2


if __name__ == "__main__":
    sys.exit(main())
