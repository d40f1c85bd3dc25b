"""The project's own importable packages, so that a run can tell when the tests import a copy of one instead."""

from covledger.api.services import Site


def own_packages(site: Site) -> list[str]:
    """Folders and single modules whose last part is a top-level name, from the checkout's top."""
    files, found = site.files(), set()
    projects = {"", *(path.rpartition("/")[0] for path in files if path.endswith("/pyproject.toml"))}
    for path in files:
        is_top = path.endswith("/__init__.py") or "src/" in path or path.rpartition("/")[0] in projects
        if not (is_top and path.endswith(".py")) or site.roles.is_test(path):
            continue
        folder, _, name = path.rpartition("/")
        if name == "__init__.py" and folder:
            outer = folder.rpartition("/")[0]
            if f"{outer}/__init__.py" not in files:
                found.add(folder)
        elif folder in projects:
            found.add(path)
        before, is_under_src, after = f"/{path}".partition("/src/")
        if is_under_src:
            found.add(f"{before}/src/{after.partition('/')[0]}"[1:])
    return sorted(found)
