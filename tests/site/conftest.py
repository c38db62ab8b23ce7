import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.site.showcase import showcase
from tests.testbed.browser import chromium


@pytest.fixture(scope="session")
def portal(tmp_path_factory):
    return showcase(tmp_path_factory.mktemp("portal"))


@pytest.fixture(scope="module")
def served(portal):
    """The portal's address under a sub-path, as on GitHub Pages."""
    handler = partial(SimpleHTTPRequestHandler, directory=portal.out.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{portal.out.name}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser(servers):
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, portal, served):
    """Any console error, failed request or request beyond the portal fails the test."""
    context, problems = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    inside = (served, f"{portal.out.as_uri()}/")
    page = context.new_page()
    page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith(inside) or problems.append(request.url))
    page.on("response", lambda response: response.status < 400 or problems.append(response.url))
    yield page
    context.close()
    assert problems == []
