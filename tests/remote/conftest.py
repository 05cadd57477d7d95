import pytest

from images import Layout
from servers import Server


@pytest.fixture
def layout(lab):
    return Layout(lab / "images")


@pytest.fixture
def serve():
    servers = []

    def start(respond):
        servers.append(Server(respond))
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
