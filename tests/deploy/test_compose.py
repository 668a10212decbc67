import re
import subprocess

import pytest
import yaml

from rowcast.app.settings import Settings
from tests.processes import ROOT
from tests.programs import program

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DEFAULTS = Settings.model_construct()


def test_compose_accepts_the_file_with_every_profile():
    profiles = [f"--profile={name}" for service in SERVICES.values() for name in service.get("profiles", [])]
    command = [*program("docker compose", "docker-compose"), *profiles, "config", "--services"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert set(done.stdout.split()) == set(SERVICES), done.stderr


def test_plain_up_starts_only_the_api():
    assert [name for name, service in SERVICES.items() if "profiles" not in service] == ["api"]


@pytest.mark.parametrize("service", SERVICES.values(), ids=SERVICES)
def test_every_service_is_confined_and_builds_a_real_target(service):
    assert service["read_only"] and service["cap_drop"] == ["ALL"] and service["tmpfs"] == ["/tmp"]
    assert service["build"]["target"] in re.findall(r"^FROM \S+ AS (\S+)$", (ROOT / "Dockerfile").read_text(), re.M)


@pytest.mark.parametrize(("name", "port"), [("api", 8000), ("gpu", 8001)])
def test_a_server_is_local_reads_the_store_and_has_time_to_stop(name, port):
    service = SERVICES[name]
    assert [re.sub(r"\$\{\w+:-(\d+)}", r"\1", p) for p in service["ports"]] == [f"127.0.0.1:{port}:{DEFAULTS.port}"]
    assert service["volumes"] == ["store:/store:ro", "record:/record"]
    assert int(service["stop_grace_period"].removesuffix("s")) > DEFAULTS.drain_seconds + DEFAULTS.shutdown_seconds
    # With a value, even `${ROWCAST_API_KEY}`, an unset key would arrive empty, and the server would refuse to start.
    assert "ROWCAST_API_KEY" in service["environment"]
    assert set(service["environment"]) <= {f"ROWCAST_{setting.upper()}" for setting in Settings.model_fields}


def test_training_writes_to_the_store_that_is_served():
    assert "store:/store" in SERVICES["train"]["volumes"]


def test_the_gpu_profile_reserves_a_device():
    (device,) = SERVICES["gpu"]["deploy"]["resources"]["reservations"]["devices"]
    assert SERVICES["gpu"]["profiles"] == device["capabilities"] == ["gpu"]


def test_commands_see_the_record_in_a_folder_that_the_images_user_owns():
    assert all("record:/record" in service["volumes"] for service in SERVICES.values())
    assert "install -d -o rowcast -g rowcast -m 700 /record" in (ROOT / "Dockerfile").read_text()
