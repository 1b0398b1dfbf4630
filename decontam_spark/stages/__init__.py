"""The work on one part of a corpus: plain functions over Arrow batches, which need no JVM."""
