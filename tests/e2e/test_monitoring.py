import json
import os
import re
import signal
from contextlib import contextmanager

import httpx

from recalld.daemon import access
from recalld.daemon.processes import Slot
from tests.support.prometheus import ROOT, Metrics, rules_of, run, scraping, shipped
from tests.support.waiting import wait_for

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def append(recalld, session, *lines):
    path = recalld.home / "chats" / f"{session}.jsonl"
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.writelines(line + "\n" for line in lines)


def said(text):
    return json.dumps({"role": "user", "content": text})


def start(recalld, settings=""):
    append(recalld, "confidential", said("confidential"), said(f"use {TOKEN}"))
    recalld.configure(f'[roots]\ngeneric = ["{recalld.home}/chats"]\n{settings}')
    recalld("sync")
    return recalld.json("status")["metrics_url"]


@contextmanager
def frozen(recalld, process):
    pid = Slot(recalld.instance, process).pid()
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_the_metrics_match_health_and_hold_no_text(recalld):
    url = start(recalld)
    for line, exits in ((said("more"), 0), ("{confidential", 1)):
        append(recalld, "confidential", line)
        health = recalld.json("sync")
        metrics = Metrics.at(url)
        records = health["records"]
        assert metrics("records") == records.pop("total")
        who = {"machine": health["machine"], "tool": "generic"}
        assert {state: metrics("records", state=state, **who) for state in records} == records
        assert metrics("healthy") == 1 - exits
    assert metrics("coverage_ratio") == 3 / 4
    assert metrics("dead_letters") == metrics("dead_letters", reason="invalid_json") == 1
    assert metrics("redactions") == 1
    assert metrics("capture_latency_seconds_count") == 2

    run("promtool", "check", "metrics", input=metrics.text)
    assert "confidential" not in metrics.text
    labels = {name for sample in metrics.samples for name in sample.labels}
    assert labels == {"machine", "tool", "stage", "state", "reason", "le"}
    exported = set(re.findall(r"(?m)^# TYPE (\w+)", metrics.text))
    documented = re.findall(r"(?m)^\| `(recalld_\w+)`", (ROOT / "docs/monitoring.md").read_text())
    assert exported == set(documented)
    expressions = " ".join(rule["expr"] for rule in rules_of(shipped("alerts.yml")))
    assert set(re.findall(r"recalld_\w+", expressions)) <= exported

    recalld("dead", "dismiss", "--all")
    metrics = Metrics.at(url)
    assert (metrics("dead_letters"), metrics("healthy")) == (0, 1)
    assert httpx.get(url + "/other", trust_env=False).status_code == 404


def test_a_real_gap_fires_its_alert_until_it_is_repaired_and_every_panel_has_data(
    recalld, tmp_path
):
    rules = shipped("alerts.yml")
    for rule in rules_of(rules):
        rule["for"] = "0s"
        rule["expr"] = rule["expr"].replace("> 900", "> 1")
    url = start(recalld, "[capture]\nreconcile_seconds = 0.5")
    with scraping(url, rules, tmp_path / "prometheus") as prometheus:
        recalld("backup", tmp_path / "backup")
        wait_for(lambda: prometheus.query("recalld_healthy") == [1], "a scrape")
        wait_for(lambda: prometheus.firing() == {"RecalldWatchdog"}, "only the watchdog")

        with frozen(recalld, "producers"):
            with access.database(recalld.instance) as connection:
                connection.execute("DELETE FROM log")
            wait_for(lambda: "RecalldCaptureGap" in prometheus.firing(), "the alert")
            assert prometheus.query("sum(recalld_records{state='missing'})") == [2]
        wait_for(lambda: prometheus.firing() == {"RecalldWatchdog"}, "the alert to clear")
        assert prometheus.query("sum(recalld_records{state='stored'})") == [2]
        assert prometheus.query("recalld_repairs_total{reason='republished'} > 0")

        append(recalld, "live", said("live"), "{damaged")
        board = json.loads((ROOT / "grafana/dashboards/recalld.json").read_text())
        queries = [
            target["expr"].replace("$machine", ".+")
            for panel in board["panels"]
            for target in panel.get("targets", ())
        ]
        assert len(queries) > 20
        for query in queries:
            wait_for(lambda query=query: prometheus.query(query), f"data for {query}")
        wait_for(lambda: prometheus.query(queries[0]) == [0], "the verdict to be no")


def test_without_prometheus_a_problem_is_told_once_and_so_is_a_database_that_hangs(
    recalld, tmp_path
):
    inbox = tmp_path / "inbox"
    inbox.touch()

    def told():
        return [json.loads(line)["code"] for line in inbox.read_text().splitlines()]

    command = json.dumps(["sh", "-c", 'cat >> "$0"', str(inbox)])
    url = start(recalld, f"[notify]\nafter_seconds = 1\ncommand = {command}")
    append(recalld, "damaged", "{damaged")
    recalld("sync")
    wait_for(lambda: "dead_letters" in told(), "a notification")
    recalld("stop")
    recalld("sync")
    with frozen(recalld, "postgres"):
        metrics = Metrics.at(url)
        assert (metrics("database_up"), metrics("records"), metrics("healthy")) == (0, None, None)
        wait_for(lambda: "database_down" in told(), "a notification of the outage")
    wait_for(lambda: Metrics.at(url)("dead_letters") == 1, "the figures to return")
    assert (told().count("dead_letters"), told().count("database_down")) == (1, 1)
