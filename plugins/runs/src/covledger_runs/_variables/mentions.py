"""The variables that a text names. A name that ends in `*` stands for all that start so.

The patterns here are the usual spellings in any language, and hold whichever language plugins are loaded.
"""

import re
from collections.abc import Collection

from covledger_runs_api.runtimes import Runtime

from . import unseen

PERHAPS = "?"
"""Before a name that counts only if some code reads variables by a computed name. Alone: this code does."""
_NAME = r"[A-Za-z_]\w*"
_COMMENT = re.compile(r"\n[ \t]*(?:#|//|/?\* ).*")
# No one writes "DATABASE_URL" by chance, but "DEBUG" and "NAME" need more.
_QUOTED = re.compile(r"""["']([A-Z][A-Z\d]*(?:_+[A-Z\d]+)+)["'](?!\s*:|\]\s*=[^=])""")
_COMPUTED = re.compile(
    r"""environ(?!\w|\[["']|\.\w+\(\s*["'])|process\.env(?!\.|\[["'])"""
    r"""|(?:[gG]etenv|LookupEnv|env::var|EnvironmentVariable|ENV\.fetch)\((?!\s*["'])|ENV\[(?!["'])"""
)
_ONLY_SET = re.compile(r"(?:setenv|delenv|stubEnv|putenv|Setenv|set_var|environ\.pop)\(\s*$")
_READ = re.compile(
    rf"""(?:environb?|[eE]nv|ENV|EnvironmentVariable)(?:(?:\.|::)(?!pop)\w+)?!?[(\[]\s*b?["']({_NAME})["'](?!\]\s*=[^=])"""
)
_TESTED = re.compile(rf"""["']({_NAME})["'] (?:not )?in (?:os\.environ|process\.env)""")
_PROPERTY = re.compile(r"\benv\??\.([A-Z][A-Z\d_]+)\b(?!\s*=[^=])")
_PREFIX = re.compile(r"""["'`]([A-Z][A-Z\d_]*_)(?:["'`]|\$?\{)""")
_EXPANDED = re.compile(rf"(?<![\\$])\$[{{(]?({_NAME})|\{{env:({_NAME})|^({_NAME})\s*\?=", re.MULTILINE)
_ASSIGNED = re.compile(rf"(?:^[ \t]*|[;&]\s*|\b(?:export|local|readonly) )({_NAME}) ?:?=(.*)", re.MULTILINE)
_BOUND = re.compile(rf"\b(?:for|read(?: -\w+)*) ({_NAME})")
_DEFAULTED = re.compile(rf"^\s*(?:export\s+)?({_NAME})\s*=", re.MULTILINE)


def in_code(name: str, text: str, runtimes: Collection[Runtime]) -> set[str]:
    code = _COMMENT.sub("\n", "\n" + text)
    names = unseen.of_libraries(code)
    is_about_variables = any(word in code for word in ("env", "Env", "ENV", "BaseSettings"))
    doubt = "" if is_about_variables else PERHAPS
    names |= {doubt + each[1] for each in _QUOTED.finditer(code) if not _is_only_set(code, each.start())}
    if is_about_variables:
        if _COMPUTED.search(code):
            names.add(PERHAPS)
        names |= {each[1] for each in _READ.finditer(code) if not _is_only_set(code, each.start(1) - 1)}
    if "environ" in code or "getenv" in code or "process.env" in code:
        names |= {*_TESTED.findall(code), *(f"{prefix}*" for prefix in _PREFIX.findall(code))}
    return names | _by_language(name, text, code, runtimes)


def in_configuration(text: str, runtimes: Collection[Runtime]) -> set[str]:
    """Shell scripts and commands too. A variable that the text sets for itself is its own.

    `NAME=` among the names says that it sets a variable through which one of our hooks is loaded.
    """
    code = _COMMENT.sub("\n", "\n" + text)
    own = {name for name, value in _ASSIGNED.findall(code) if not re.search(rf"\$[{{(]?{name}\b", value)}
    expanded = {"".join(groups) for groups in _EXPANDED.findall(code)} - own - set(_BOUND.findall(code))
    read = {*_READ.findall(code), *_by_language("", text, code, runtimes)}
    loaders = (each.hook.variable for each in runtimes if each.hook)
    overwritten = {f"{name}=" for name in loaders if re.search(rf"\b{name} ?:?=", code)}
    return expanded | read | overwritten | unseen.of_libraries(code)


def in_dotenv(text: str) -> set[str]:
    """Its values are fallbacks: a variable that is set wins over them."""
    return {*_DEFAULTED.findall(text), *re.findall(rf"\$\{{({_NAME})", text)}


def _is_only_set(code: str, quote: int) -> bool:
    return bool(_ONLY_SET.search(code, max(quote - 40, 0), quote))


def _by_language(name: str, text: str, code: str, runtimes: Collection[Runtime]) -> set[str]:
    """A file that no runtime claims, such as a script, may be in any language."""
    searches = [each.mentions for each in runtimes if each.mentions and name.endswith(each.suffixes)]
    found = set[str]()
    if not searches:
        searches = [each.mentions for each in runtimes if each.mentions]
        found.update(_PROPERTY.findall(code) if "env" in code else ())
    return found.union(*(search(text, code) for search in searches))
