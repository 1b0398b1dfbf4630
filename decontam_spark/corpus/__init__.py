"""Finding, reading and writing the shards of a corpus."""
