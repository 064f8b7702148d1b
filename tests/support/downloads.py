"""`python -m tests.support.downloads` fills the cache, which the tests otherwise do one by one."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from recalld.core.instance import Instance
from recalld.core.redaction import current
from recalld.daemon.servers import cache
from recalld.daemon.servers.postgres import Postgres
from recalld.search.embedders import open_embedder
from tests.support import prometheus
from tests.support.isolation import isolate


def main():
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        instance = Instance(isolate(Path(folder)))
        for job in [
            pool.submit(cache.provide, instance, Postgres(instance).package),
            pool.submit(cache.provide, instance, cache.NATS),
            pool.submit(open_embedder, instance, instance.settings.embeddings, download=True),
            pool.submit(prometheus.program, "promtool"),
            pool.submit(current.redactor(instance).text, "This compiles the catalogue of secrets."),
        ]:
            job.result()


if __name__ == "__main__":
    main()
