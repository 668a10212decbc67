import pytest

import rowcast


@pytest.fixture(params=["in process", "client"])
def predict(request, store):
    """`rowcast.predict` or `Client.predict`, which must behave alike."""
    if request.param == "in process":
        yield lambda *arguments, **options: rowcast.predict(*arguments, store=store, **options)
    else:
        with rowcast.Client(request.getfixturevalue("server").url) as client:
            yield client.predict
