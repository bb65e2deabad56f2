import pytest

from tests.views.report.browsers import chromium, find_program, firefox

BROWSERS = {"chromium": chromium, "firefox-esr": firefox}


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, tmp_path_factory):
    """Makes a tab of some size, in each browser in turn."""
    launch, program = BROWSERS[request.param], find_program(request.param)
    with launch(program, tmp_path_factory.mktemp("profile")) as new_tab:
        yield new_tab
