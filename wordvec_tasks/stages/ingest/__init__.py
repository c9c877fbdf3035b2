"""Sources to shards of documents."""
