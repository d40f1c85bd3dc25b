"""Whether a folder's tests are a runner's."""

from covledger.api.services import Detection, Site
from covledger_javascript_api import NodeTool

from ._packages import manifest, requires, up_to
from ._script import read_script


def detect(site: Site, tool: NodeTool) -> Detection | None:
    folder, name = site.folder, tool.package
    evidence = [f"{file.name} exists" for pattern in tool.configurations for file in sorted(folder.glob(pattern))]
    evidence += [f'package.json has a "{name}" section'] * (name in manifest(folder))
    evidence += [f"package.json requires {name}"] * requires(folder, name)
    if read_script(folder, name, site.environment).found:
        return Detection(4, (f"the test script runs {name}", *evidence))
    if evidence:
        return Detection(3, tuple(evidence))
    if manifest(folder) and any(requires(outer, name) for outer in up_to(site.root, folder)):
        return Detection(2, (f"the workspace's package.json requires {name}",))
    return None
