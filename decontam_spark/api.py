"""The Python interface."""

import logging
import os
from collections.abc import Sequence
from typing import Any

from decontam_spark.config import Location, load_settings, require_usable
from decontam_spark.pipeline.clean import Result, clean
from decontam_spark.pipeline.finished import open_output
from decontam_spark.pipeline.indexing import IN_MEMORY, index_in_memory
from decontam_spark.pipeline.verify import Verification, verify_output
from decontam_spark.spark.frames import DataFrame, check_frame, clean_frame

_log = logging.getLogger("decontam_spark")


class _LoggedProgress:
    def stage(self, name: str, total: int | None = None, unit: str = "bytes") -> None:
        _log.info("%s", name)

    def advance(self, done: int) -> None:
        _log.debug("%d done", done)

    def warn(self, message: str) -> None:
        _log.warning("%s", message)


def run(
    input: Location | Sequence[Location] | None = None,
    benchmark: Location | Sequence[Location] | None = None,
    output: Location | None = None,
    *,
    config: Location | None = None,
    spark: Any = None,
    **settings: Any,
) -> Result:
    """Clean a corpus, as `decontam run` does. Every flag of that command is a keyword here.

    A SparkSession given as `spark`, or already running, is used and left running. Raises `InputError`
    for a mistake in the arguments or the input, and `DecontamError` if the run fails.
    """
    chosen = load_settings(config, input=input, benchmark=benchmark, output=output, **settings)
    return clean(chosen, _LoggedProgress(), spark)


def verify(output: Location, *, spark: Any = None, **settings: Any) -> Verification:
    """Scan an output's data again and check its row counts, as `decontam verify` does. See the result's `ok`."""
    require_usable(settings, ("master", "partitions", "s3_endpoint"), "verify(), which uses the run's own index,")
    finished = open_output(os.fspath(output), settings.get("s3_endpoint"))
    return verify_output(finished, finished.settings(**settings), _LoggedProgress(), spark)


def decontaminate(
    df: DataFrame,
    benchmark: Location | Sequence[Location] | None = None,
    *,
    config: Location | None = None,
    **settings: Any,
) -> DataFrame:
    """The cleaned rows of a Spark DataFrame, in its own session. It takes `run`'s columns, matching and cutting.

    `df` is evaluated now and checkpointed, so later changes to its source have no effect. No evidence is
    written: `action="tag"` shows what would be cut.
    """
    require_usable(settings, {*IN_MEMORY, "text_column", "id_column"}, "decontaminate()")
    chosen = check_frame(df, load_settings(config, benchmark=benchmark, **settings), _log.warning)
    return clean_frame(df, *index_in_memory(chosen, _log.warning))
