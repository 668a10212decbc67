"""The schemas, and what they miss: references between objects, quantities, and agreement with our settings."""

import os
import re
import subprocess

import kubernetes_validate
import pytest
import yaml

from rowcast.app.settings import Settings
from tests.processes import ROOT
from tests.programs import program

KUBERNETES = "1.34"
DEFAULTS = Settings.model_construct()
UNITS = {"": 1, "m": 0.001, "Mi": 2**20, "Gi": 2**30}


def rendered(folder):
    command = [*program("kubectl"), "kustomize", ROOT / "deploy/kubernetes" / folder]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"KUBECONFIG": os.devnull})
    assert done.returncode == 0, done.stderr
    return {document["kind"]: document for document in yaml.safe_load_all(done.stdout)}


@pytest.fixture(scope="module", params=["base", "own-store", "record"])
def objects(request):
    return rendered(request.param)


def quantity(text):
    number, unit = re.fullmatch(r"(\d+)(\D*)", text).groups()
    return int(number) * UNITS[unit]


def check_pod(pod, server):
    """What holds for rowcast's pod whoever makes it. Returns the container's variables."""
    (container,) = pod["containers"]
    (port,) = container["ports"]
    assert port["containerPort"] == DEFAULTS.port
    assert container["image"] == f"rowcast:{server.http.get('/v2').json()['version']}"
    assert pod["enableServiceLinks"] is False

    assert "readinessProbe" in container
    for probe in (value["httpGet"] for name, value in container.items() if name.endswith("Probe")):
        assert probe["port"] in port.values() and server.http.get(probe["path"]).status_code == 200

    requests, limits = container["resources"]["requests"], container["resources"]["limits"]
    assert all(0 < quantity(requests[name]) <= quantity(limits[name]) for name in ("cpu", "memory"))

    security = pod.get("securityContext", {}) | container["securityContext"]
    assert security["runAsNonRoot"] and security["readOnlyRootFilesystem"]
    assert security["allowPrivilegeEscalation"] is False and security["capabilities"] == {"drop": ["ALL"]}
    assert {mount["name"] for mount in container.get("volumeMounts", [])} == {v["name"] for v in pod.get("volumes", [])}

    variables = {variable["name"]: variable.get("value") for variable in container["env"]}
    ours = {name.removeprefix("ROWCAST_").lower() for name in variables if name.startswith("ROWCAST_")}
    assert "api_key" in ours <= set(Settings.model_fields)
    return variables


def test_the_objects_meet_their_schemas(objects):
    assert set(objects) == {"Deployment", "Service", "HorizontalPodAutoscaler", "PodDisruptionBudget"}
    for document in objects.values():
        kubernetes_validate.validate(document, KUBERNETES, strict=True)


def test_the_objects_point_at_the_deployment(objects):
    deployment, service = objects["Deployment"], objects["Service"]["spec"]
    template = deployment["spec"]["template"]
    budget = objects["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"]
    assert template["metadata"]["labels"] == deployment["spec"]["selector"]["matchLabels"] == service["selector"]
    assert template["metadata"]["labels"] == budget
    assert service["ports"][0]["targetPort"] == template["spec"]["containers"][0]["ports"][0]["name"]
    target = {"apiVersion": deployment["apiVersion"], "kind": "Deployment", "name": deployment["metadata"]["name"]}
    assert objects["HorizontalPodAutoscaler"]["spec"]["scaleTargetRef"] == target
    assert "replicas" not in deployment["spec"]


def test_the_pod_suits_the_server(objects, server):
    pod = objects["Deployment"]["spec"]["template"]["spec"]
    check_pod(pod, server)
    assert pod["terminationGracePeriodSeconds"] > DEFAULTS.drain_seconds + DEFAULTS.shutdown_seconds


def test_own_store_mounts_the_claim_where_the_image_looks():
    pod = rendered("own-store")["Deployment"]["spec"]["template"]["spec"]
    store = re.search(r"ROWCAST_STORE=(\S+)", (ROOT / "Dockerfile").read_text())[1]
    mounts = {mount["mountPath"]: mount["name"] for mount in pod["containers"][0]["volumeMounts"]}
    assert set(mounts) == {store, "/tmp"}
    assert [volume["name"] for volume in pod["volumes"] if "persistentVolumeClaim" in volume] == [mounts[store]]


def test_the_record_is_on_a_claim_that_can_be_written_to(server):
    pod = rendered("record")["Deployment"]["spec"]["template"]["spec"]
    folder = check_pod(pod, server)["ROWCAST_RECORD"]
    assert {"name": "record", "mountPath": folder} in pod["containers"][0]["volumeMounts"]
    assert {"name": "record", "persistentVolumeClaim": {"claimName": "rowcast-record"}} in pod["volumes"]


def test_the_kserve_predictor_is_a_valid_pod_that_serves_the_mounted_store(server):
    pod = yaml.safe_load((ROOT / "deploy/kserve.yaml").read_text())["spec"]["predictor"]
    kubernetes_validate.validate(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "rowcast"}, "spec": pod}, KUBERNETES, strict=True
    )
    variables = check_pod(pod, server)
    assert pod["containers"][0]["name"] == "kserve-container"
    assert (variables["PROTOCOL"], variables["ROWCAST_STORE"]) == ("v2", "/mnt/models") and variables["STORAGE_URI"]
