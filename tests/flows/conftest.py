import pytest

from tests.inboxes import webhook


@pytest.fixture
def inbox(monkeypatch):
    """A local webhook, named in the environment."""
    with webhook() as server:
        monkeypatch.setenv("KOHMAP_NOTIFY", server.url)
        yield server
