import threading

import pytest

from tests.app.made_up_shop import ShopJudge, shop_team


@pytest.fixture
def team(monkeypatch, workdir):
    monkeypatch.setattr("harness.grading.client.Client", ShopJudge)
    return shop_team(workdir)


@pytest.fixture
def visit(browser):
    servers = []

    def start(served):
        server, address = served
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        page = browser.new_page()
        page.goto(address)
        return page, address

    yield start
    for server in servers:
        server.shutdown()
