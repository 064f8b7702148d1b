"""The copy of the most important notes that a joined machine keeps for when its hub is away."""

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import structlog

from recalld.briefs import offline_cache
from recalld.briefs.calls import Brief, Call
from recalld.briefs.offline_cache import Standby
from recalld.core.errors import UnavailableError
from recalld.core.git.checkout import is_folder, real
from recalld.core.git.identity import find_repository, of_folder
from recalld.core.instance import Instance

log = structlog.get_logger()


def path(instance: Instance) -> Path:
    return instance.folder("state") / "cached-briefs.json"


def load(instance: Instance) -> Standby | None:
    try:
        return msgspec.json.decode(path(instance).read_bytes(), type=Standby)
    except (FileNotFoundError, msgspec.DecodeError) as error:
        log.debug("offline_cache_absent", error=str(error))
        return None


def answer(
    instance: Instance, call: Call, folder: Path | None, seen: Collection[str] = ()
) -> Brief:
    if (cached := load(instance)) is None:
        raise UnavailableError("The hub is away, and nothing of it has been cached yet.")
    here = folder and is_folder(folder) and (find_repository(folder) or of_folder(real(folder)))
    as_of = datetime.fromtimestamp(path(instance).stat().st_mtime, UTC)
    settings, project = instance.current().settings.briefs, here.identity if here else None
    return offline_cache.answer(cached.cards or (), as_of, settings, call, project, seen)
