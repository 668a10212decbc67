"""The commands on a real GPU, with a table that has every kind of column."""

import polars as pl
import pytest

from tests.models.kinds import table
from tests.processes import rowcast, serving

pytestmark = pytest.mark.cuda

STRATEGIES = ["blend", "trees", "nn", "linear"]


@pytest.fixture(scope="module")
def trained_on_gpu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu")
    table(300).write_csv(folder / "kinds.csv")
    for target, other in (("amount", "level"), ("level", "amount")):
        options = ["--target", target, "--drop", other, "--text", "text", "--device", "cuda"]
        rowcast("train", target, "--data", folder / "kinds.csv", *options, "--store", folder / "store")
    return folder / "store"


def answers(server, model, strategy):
    rows = table(40).drop("amount", "level").to_dicts()
    reply = server.http.post(
        f"/predict/{model}?strategy={strategy}&explain=true", json=rows, headers={"Accept": "text/csv"}
    )
    assert reply.status_code == 200, reply.text
    return pl.read_csv(reply.content, infer_schema_length=None).to_dicts()


def test_a_gpu_server_answers_as_a_cpu_server_does(trained_on_gpu):
    with serving(trained_on_gpu) as on_cpu, serving(trained_on_gpu, device="cuda", gpu_min_rows=1) as on_gpu:
        for model in ("amount", "level"):
            for strategy in STRATEGIES:
                expected = [pytest.approx(row, abs=1e-8) for row in answers(on_cpu, model, strategy)]
                assert answers(on_gpu, model, strategy) == expected
        # The CPU would have given the same answers after a failure.
        assert "rowcast_gpu_failures_total 0" in on_gpu.http.get("/metrics").text
        assert "blend goes to the GPU from 1 rows" in on_gpu.log


def test_a_gpu_server_leaves_a_lone_row_to_the_cpu(trained_on_gpu):
    with serving(trained_on_gpu, device="auto") as server:
        assert "cuda (" in server.log
        assert server.log.count("amount version 1:") == len(STRATEGIES)
        assert "from 1 rows" not in server.log
