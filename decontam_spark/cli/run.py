"""The commands that clean a corpus."""

from typing import Any

from decontam_spark.cli.options import Config, with_settings
from decontam_spark.config import Settings, load_settings


@with_settings(Settings.model_fields)
def run(config: Config = None, **given: Any) -> None:
    """Remove benchmark leaks from a corpus. Repeat the command to resume, or to take in new shards."""
    from decontam_spark.cli.progress import TerminalProgress
    from decontam_spark.cli.summary import show_summary
    from decontam_spark.pipeline.clean import clean

    settings = load_settings(config, **given)
    with TerminalProgress() as progress:
        result = clean(settings, progress)
    show_summary(result)
