import json
import re

from grafana.rendering import dashboards
from recalld.daemon.monitoring.catalogue import FIGURES
from tests.support.prometheus import ROOT, rules_of, run, shipped

RULES = rules_of(shipped("alerts.yml"))


def test_the_rules_pass_their_cases():
    assert "SUCCESS" in run("promtool", "test", "rules", "alerts.test.yml")


def test_every_alert_has_a_case_that_fires_and_one_that_does_not():
    checks = [c for case in shipped("alerts.test.yml")["tests"] for c in case["alert_rule_test"]]
    names = {rule["alert"] for rule in RULES}
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == names
    quiet = {check["alertname"] for check in checks if "exp_alerts" not in check}
    assert quiet == names - {"RecalldWatchdog"}


def test_every_alert_points_to_its_own_entry_in_the_runbook():
    headings = re.findall(r"(?m)^## (Recalld\w+)$", (ROOT / "docs" / "alerts.md").read_text())
    assert headings == [rule["alert"] for rule in RULES]
    for rule in RULES:
        assert rule["annotations"]["runbook"] == f"docs/alerts.md#{rule['alert'].lower()}"


def test_the_scrape_configuration_loads_every_rule():
    assert f"{len(RULES)} rules found" in run("promtool", "check", "config", "prometheus.yml")


def test_alertmanager_sends_the_watchdog_to_the_heartbeat_and_the_rest_to_people():
    run("amtool", "check-config", "alertmanager.yml")
    route = ("amtool", "config", "routes", "test", "--config.file=alertmanager.yml")
    assert run(*route, "alertname=RecalldWatchdog").strip() == "heartbeat"
    assert run(*route, "alertname=RecalldCaptureGap").strip() == "people"
    named = re.findall(r"Recalld\w+", json.dumps(shipped("alertmanager.yml")))
    assert set(named) <= {rule["alert"] for rule in RULES}


def test_every_metric_in_the_catalogue_is_in_the_reference():
    reference = (ROOT / "docs" / "monitoring.md").read_text()
    assert [figure.name for figure in FIGURES if f"`{figure.name}`" not in reference] == []


def test_the_committed_dashboards_are_what_python_m_grafana_writes():
    files = (ROOT / "grafana" / "dashboards").iterdir()
    assert {path.name: path.read_text() for path in files} == dashboards()


def test_the_dashboard_answers_the_main_question_first_and_no_panels_overlap():
    panels = json.loads(dashboards()["recalld.json"])["panels"]
    assert panels[0]["title"] == "Is everything captured?"
    cells = [
        (x, y)
        for box in (panel["gridPos"] for panel in panels)
        for x in range(box["x"], box["x"] + box["w"])
        for y in range(box["y"], box["y"] + box["h"])
    ]
    assert len(set(cells)) == len(cells)
    assert max(x for x, _ in cells) == 23
