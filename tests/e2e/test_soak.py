"""A short run of the fault campaign, and proof that its audit notices damage to a real instance."""

import subprocess
import sys
from random import Random

import psycopg
import pytest

from tests.soak import audit
from tests.soak.campaign import Campaign
from tests.soak.oracle import TOKEN_END
from tests.soak.subject import TREE, Subject

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the campaign reads /proc")


@pytest.mark.timeout(900)  # It runs beside the other long tests, and the type checker.
def test_a_short_campaign_loses_doubles_resurrects_and_leaks_nothing(environment):
    command = [sys.executable, "-m", "tests.soak", "--faults", "30", "--servers", "embedded"]
    with subprocess.Popen(
        command, cwd=TREE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as campaign:
        try:
            output, _ = campaign.communicate()
        finally:  # On a timeout `run` would kill it, and its daemon and servers would stay.
            campaign.terminate()
    assert campaign.returncode == 0, output
    assert "Seed 1: 30 faults" in output


def test_the_audit_notices_each_kind_of_damage_that_is_planted(tmp_path):
    with Subject(tmp_path, external=False, own_disk=False, embeddings=False) as subject:
        campaign = Campaign(subject, "planted", tmp_path)
        campaign.author.close()
        oracle = campaign.oracle

        def found():
            return {v.kind for v in audit.audit(subject, oracle, campaign.person, Random(1))}

        assert found() == set()
        doubled, erased, *_ = sorted(oracle.proven())
        oracle.erasing([erased])
        oracle.erased([erased])
        oracle.written([oracle.invent("session", "never stored")[0]], "no file", "session")
        with psycopg.connect(subject.database_url) as connection:
            connection.execute(
                "UPDATE messages SET text = text || text WHERE strpos(text, %s) > 0", [doubled]
            )
            connection.execute("UPDATE sessions SET title = %s", [TOKEN_END])
        assert found() == {"falsely green", "lost", "doubled", "resurrected", "leaked"}
