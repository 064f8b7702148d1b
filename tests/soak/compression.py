"""zstd for the oracle, which imports nothing of the product."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd  # noqa: TID251

__all__ = ["zstd"]
