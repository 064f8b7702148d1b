"""`python -m tests.soak`: the fault campaign. It needs Linux."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from tests.soak import machine
from tests.soak.campaign import Campaign
from tests.soak.subject import Subject
from tests.support.isolation import CACHE

SETUPS = ("embedded", "external")
INTERRUPTED = threading.Event()


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=1000, help="in all (default: 1000)")
    parser.add_argument("--round", type=int, default=100, help="between audits (default: 100)")
    parser.add_argument("--servers", choices=SETUPS, help="one set-up (default: both at once)")
    parser.add_argument("--embeddings", action="store_true", help="run the embedder as well")
    parser.add_argument("--keep", action="store_true", help="keep the logs even if all is well")
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def run(setup, count, options, folder):
    with Subject(
        folder,
        external=setup == "external",
        own_disk=options.in_namespace,
        embeddings=options.embeddings,
    ) as subject:
        campaign = Campaign(subject, f"{options.seed} {setup}", folder, INTERRUPTED)
        campaign.run(count, options.round, lambda line: print(f"{setup}: {line}", flush=True))
    return campaign


def report(campaigns, options, seconds):
    made = sum((campaign.made for campaign in campaigns), Counter())
    oracles = [campaign.oracle for campaign in campaigns]
    facts = [fact for oracle in oracles for fact in oracle.facts.values()]
    for name, count in sorted(made.items()):
        print(f"{count:6}  {name}")
    if not options.in_namespace:
        print("Not tried: a full disk, as no mount namespace can be had here.")
    if not machine.faketime_library():
        print("Not tried: jumps of the clock, as libfaketime is not installed.")
    print(
        f"Seed {options.seed}: {made.total()} faults in {seconds:.0f} s, in"
        f" {sum(campaign.volleys for campaign in campaigns)} volleys; capture was seen to resume"
        f" after {sum(campaign.recoveries for campaign in campaigns)} of them."
        f" Written: {sum(None not in fact.sessions for fact in facts)} messages and"
        f" {sum('the journal' in fact.files for fact in facts)} acknowledged notes."
        f" Erased: {sum(fact.erased_at is not None for fact in facts)}."
        f" Green answers of `health` checked: {sum(oracle.greens for oracle in oracles)}."
    )


def main():
    options, folder = parse_options(), Path(tempfile.mkdtemp(prefix="soak-"))
    if not options.in_namespace and machine.can_mount(folder):
        folder.rmdir()
        command = [*machine.NAMESPACE, sys.executable, "-m", "tests.soak", *sys.argv[1:]]
        environment = os.environ | {"RECALLD_CACHE": str(CACHE)}  # Its default goes by user id.
        os.execvpe(command[0], [*command, "--in-namespace"], environment)
    setups, began = [options.servers] if options.servers else SETUPS, time.monotonic()
    share = -(-options.faults // len(setups))
    print(f"Working in {folder}", flush=True)
    for number in (signal.SIGINT, signal.SIGTERM):  # So that no process is left frozen.
        signal.signal(number, lambda *_: INTERRUPTED.set())
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(run, setup, share, options, folder / setup) for setup in setups]
        if wait(runs, return_when=FIRST_EXCEPTION).not_done:
            INTERRUPTED.set()  # One has broken, and its error is not to wait for the other.
        campaigns = [each.result() for each in runs]
    report(campaigns, options, time.monotonic() - began)
    violations = [violation for campaign in campaigns for violation in campaign.violations]
    for kind, detail in violations[:20]:
        print(f"{kind}: {detail}")
    if violations:
        sys.exit(f"{len(violations)} violations. The files, logs and faults are in {folder}.")
    if INTERRUPTED.is_set():
        sys.exit(f"Interrupted before the last audit. The logs are in {folder}.")
    print("Nothing was lost, doubled, resurrected or leaked, and `health` was never falsely green.")
    if not options.keep:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
