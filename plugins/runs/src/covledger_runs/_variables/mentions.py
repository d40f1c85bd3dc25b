"""The variables that a text names. A name that ends in `*` stands for all that start so."""

import ast
import re
from collections.abc import Iterator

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
_DECOUPLED = re.compile(r"""config\(\s*["']([A-Z]\w*)["']""")
_PROPERTY = re.compile(
    rf"(?:process|meta|Bun)\.env\??\.({_NAME})\b(?!\s*=[^=])|\benv\??\.([A-Z][A-Z\d_]+)\b(?!\s*=[^=])"
)
_UNPACKED = re.compile(r"\{([^{}]*)\}\s*=\s*(?:process|import\.meta)\.env\b")
_SCHEMA_KEY = re.compile(r"\b([A-Z][A-Z\d_]+)[\"']?\s*:\s*(?:z\.|Joi\.|v\.|(?:str|num|bool|port|url|host|json)\()")
_PREFIX = re.compile(r"""["'`]([A-Z][A-Z\d_]*_)(?:["'`]|\$?\{)""")
_PREFIX_OPTION = re.compile(r"""(?:envvar_prefix\s*=|from_prefixed_env\((?:prefix=)?)\s*["'](\w+?)_?["']""")
_EXPANDED = re.compile(rf"(?<![\\$])\$[{{(]?({_NAME})|\{{env:({_NAME})|^({_NAME})\s*\?=", re.MULTILINE)
_ASSIGNED = re.compile(rf"(?:^[ \t]*|[;&]\s*|\b(?:export|local|readonly) )({_NAME}) ?:?=(.*)", re.MULTILINE)
_BOUND = re.compile(rf"\b(?:for|read(?: -\w+)*) ({_NAME})")
_DEFAULTED = re.compile(rf"^\s*(?:export\s+)?({_NAME})\s*=", re.MULTILINE)


def in_code(text: str, *, is_python: bool) -> set[str]:
    code = _COMMENT.sub("\n", "\n" + text)
    names = unseen.of_libraries(code)
    is_about_variables = any(word in code for word in ("env", "Env", "ENV", "BaseSettings"))
    doubt = "" if is_about_variables else PERHAPS
    names |= {doubt + each[1] for each in _QUOTED.finditer(code) if not _is_only_set(code, each.start())}
    if is_about_variables:
        if _COMPUTED.search(code):
            names.add(PERHAPS)
        names |= {each[1] for each in _READ.finditer(code) if not _is_only_set(code, each.start(1) - 1)}
        names |= {f"{prefix}_*" for prefix in _PREFIX_OPTION.findall(code)}
    if "environ" in code or "getenv" in code or "process.env" in code:
        names |= {*_TESTED.findall(code), *(f"{prefix}*" for prefix in _PREFIX.findall(code))}
    if "decouple" in code or "starlette.config" in code:
        names.update(_DECOUPLED.findall(code))
    if not is_python and "env" in code:
        names |= {first or second for first, second in _PROPERTY.findall(code)}
        names |= {name for keys in _UNPACKED.findall(code) for name in re.findall(rf"(?:^|,)\s*({_NAME})", keys)}
        if "process.env" in code:
            names.update(_SCHEMA_KEY.findall(code))
    if is_python and ("BaseSettings" in code or "env_prefix" in code):
        names.update(_settings_fields(text))
    return names


def in_configuration(text: str) -> set[str]:
    """Shell scripts and commands too. A variable that the text sets for itself is its own.

    `PYTHONPATH=` and `NODE_OPTIONS=` among the names say that it sets those, which is how our hooks are loaded.
    """
    code = _COMMENT.sub("\n", "\n" + text)
    own = {name for name, value in _ASSIGNED.findall(code) if not re.search(rf"\$[{{(]?{name}\b", value)}
    expanded = {"".join(groups) for groups in _EXPANDED.findall(code)} - own - set(_BOUND.findall(code))
    read = {*_READ.findall(code), *(first or second for first, second in _PROPERTY.findall(code))}
    overwritten = {f"{name}=" for name in re.findall(r"\b(PYTHONPATH|NODE_OPTIONS) ?:?=", code)}
    return expanded | read | overwritten | unseen.of_libraries(code)


def in_dotenv(text: str) -> set[str]:
    """Its values are fallbacks: a variable that is set wins over them."""
    return {*_DEFAULTED.findall(text), *re.findall(rf"\$\{{({_NAME})", text)}


def _is_only_set(code: str, quote: int) -> bool:
    return bool(_ONLY_SET.search(code, max(quote - 40, 0), quote))


def _settings_fields(text: str) -> Iterator[str]:
    """pydantic-settings reads a variable for each field, in any case and behind the class's prefix."""
    try:
        classes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.ClassDef)]
    except (SyntaxError, ValueError, RecursionError):
        return
    prefixes = {"BaseSettings": ""}
    for each in classes:
        inherited = [prefixes[name] for base in each.bases if (name := ast.unparse(base).split(".")[-1]) in prefixes]
        stated = re.search(r"env_prefix'?\s*[=:]\s*'(\w*)'", ast.unparse(each))
        if not (inherited or (stated and each.bases)):
            continue
        prefix = prefixes[each.name] = stated[1] if stated else inherited[0]
        for field in each.body:
            if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name):
                alias = re.search(r"\b(?:(?:validation_)?alias|env)='(\w+)'", ast.unparse(field))
                name = (alias[1] if alias else prefix + field.target.id).upper()
                yield from (name, name.lower(), f"{name}__*")
