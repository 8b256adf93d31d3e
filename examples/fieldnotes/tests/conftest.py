import pytest
from fieldnotes import create_app


@pytest.fixture
def client(tmp_path):
    return create_app(tmp_path).test_client()


@pytest.fixture
def ada(client):
    with client.session_transaction() as session:
        session.update(user="ada", token="t")
    return client
