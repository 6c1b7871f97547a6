"""Show the location and size of the cache of decoded clips, or prune it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from kinelens_app.cli.arguments import Parser

logger = logging.getLogger(__name__)


def run_command(args: Sequence[str]) -> None:
    parser = Parser("cache", __doc__)
    add = parser.add_argument
    add("--prune", action="store_true", help="Delete every entry that no running job uses")
    add("--cache_dir", type=Path, help="Default: KINELENS_CACHE, or the user's cache directory")
    options = parser.parse_args(args)

    from kinelens.data.cache import (
        BYTES_PER_GB,
        DiskCache,
        get_default_cache_dir,
        get_max_cache_bytes,
    )

    cache_dir = options.cache_dir or get_default_cache_dir()
    cache, max_gigabytes = DiskCache(cache_dir), get_max_cache_bytes() / BYTES_PER_GB
    usage = cache.get_usage()
    logger.info(f"Location: {cache_dir}")
    if options.prune and usage.entry_count:
        cache.prune()
        previous_bytes, usage = usage.byte_count, cache.get_usage()
        logger.info(f"Deleted {(previous_bytes - usage.byte_count) / 1e6:,.1f} MB.")
    usage_note = ", in use by running jobs" if options.prune and usage.entry_count else ""
    logger.info(
        f"Size: {usage.byte_count / 1e6:,.1f} MB in {usage.entry_count:,} entries{usage_note}"
    )
    logger.info(f"Limit: {max_gigabytes:g} GB (set KINELENS_CACHE_GB to change it)")
