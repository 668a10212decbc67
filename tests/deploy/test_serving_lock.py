from importlib.metadata import requires

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.processes import ROOT

IMAGE = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "python_version": "3.14"}


def pins(file):
    lines = (ROOT / "requirements" / file).read_text().splitlines()
    return {canonicalize_name(line.partition("==")[0]): line for line in lines if not line.startswith("#")}


def serving_dependencies():
    """The project's dependencies above the comment that sets training's apart."""
    listed = (ROOT / "pyproject.toml").read_text().partition("\ndependencies = [\n")[2]
    serving, comment, _ = listed.partition("# Only training and CUDA need the rest")
    assert comment
    return [Requirement(line.split('"')[1]) for line in serving.splitlines() if '"' in line]


def with_what_they_need(requirements):
    for requirement in requirements:
        yield canonicalize_name(requirement.name)
        needs = map(Requirement, requires(requirement.name) or [])
        environments = [IMAGE | {"extra": extra} for extra in ("", *requirement.extras)]
        yield from with_what_they_need(n for n in needs if not n.marker or any(map(n.marker.evaluate, environments)))


def test_the_serving_lock_is_exactly_what_serving_needs_at_the_locked_versions():
    lock = pins("lock.txt")
    assert pins("serve.txt") == {name: lock[name] for name in with_what_they_need(serving_dependencies())}
