import re
import subprocess

from tests.processes import ROOT
from tests.programs import program


def test_each_alert_fires_on_its_trouble_and_not_before():
    command = [*program("promtool"), "test", "rules", ROOT / "tests/deploy/alerts_test.yaml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_alerts_use_metrics_that_a_server_has(server):
    used = set(re.findall(r"\browcast_\w+_total", (ROOT / "deploy/alerts.yaml").read_text()))
    served = set(re.findall(r'^(rowcast_\w+)\{[^}]*model="rent"', server.http.get("/metrics").text, re.M))
    assert len(used) == 5 and used <= served
