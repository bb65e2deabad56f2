"""JavaScript by which tests question a page."""

DRAW_ALL = "Promise.all([...document.querySelectorAll('.plot')].map(drawn)).then(all => all.length)"
CUT_TABLES = """[...document.querySelectorAll('.rows')]
    .filter(it => it.scrollWidth > it.clientWidth).map(it => it.innerText)"""


def plot(name):
    return f"plotOf('{name}')"


def places(name, trace):
    """The script for the rows and columns of a map's marks."""
    found = f"{plot(name)}.data?.find(trace => trace.name === '{trace}')"
    return f"(it => it && [...it.y].map((y, k) => [y, it.x[k]]))({found})"
