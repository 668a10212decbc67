import asyncio

from rowcast.app.engine.batcher import Batcher


def batches_by_turn(*arrivals):
    """For each group of jobs that arrive in one turn: the batches run at once, and those run by the next turn."""

    async def main():
        ran, seen = [], []
        batcher = Batcher(lambda key, jobs: ran.append(jobs))
        for jobs in arrivals:
            for job in jobs:
                batcher.add("key", job)
            at_once = list(ran)
            await asyncio.sleep(0)
            seen.append((at_once, ran[len(at_once) :]))
            ran.clear()
        return seen

    return asyncio.run(main())


def test_a_lone_job_runs_at_once_while_it_is_quiet():
    assert batches_by_turn("a", "b") == [([["a"]], []), ([["b"]], [])]


def test_jobs_that_arrive_together_are_flushed_in_the_next_turn():
    assert batches_by_turn("abc", "def") == [([["a"]], [["b", "c"]]), ([], [["d", "e", "f"]])]


def test_a_lone_job_after_a_crowd_waits_for_no_company():
    _, after_the_crowd, once_quiet = batches_by_turn("abc", "d", "e")
    assert after_the_crowd == ([], [["d"]])
    assert once_quiet == ([["e"]], [])
