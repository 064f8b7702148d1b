"""What the process that `forked.py` copies has imported. The commands' own modules stay out."""

import gc
import pkgutil
from importlib import import_module

import recalld.core.logs
import recalld.service
from recalld.core.redaction.redactor import Redactor
from tests.support.isolation import CACHE

for name in [
    *(module.name for module in pkgutil.iter_modules(recalld.service.__path__, "recalld.service.")),
    "recalld.api.http_server",
    "recalld.backend.hub",
    "recalld.daemon.backup.manual",
    "recalld.daemon.member.handover",
    "recalld.daemon.operations",
    "recalld.daemon.reconcile.mender",
    "recalld.daemon.runtime",
    "recalld.producers.service",
    "recalld.search.searcher",
    "psutil",
    "pytest",  # multiprocessing imports the parent's main module in each copy.
    "tests.support.forked",
    "tests.support.forked_daemon",
    "tomlkit",
    "typer",
]:
    import_module(name)
Redactor((), CACHE).text("This loads the catalogue of secrets.")
gc.freeze()
