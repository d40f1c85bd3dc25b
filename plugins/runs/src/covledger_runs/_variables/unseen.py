"""The variables that interpreters, native code and libraries read, though a project never spells them out."""

import re
from collections.abc import Collection

_PYTHON = """PYTHONPATH PYTHONHOME PYTHONOPTIMIZE PYTHONWARNINGS PYTHONHASHSEED PYTHONDEVMODE PYTHONSAFEPATH PYTHONUTF8
    PYTHONNOUSERSITE PYTHONINTMAXSTRDIGITS PYTHONWARNDEFAULTENCODING PYTHON_GIL PYTHON_CPU_COUNT"""
_NODE = "NODE_OPTIONS NODE_PATH NODE_ICU_DATA NODE_PRESERVE_SYMLINKS NODE_PENDING_DEPRECATION"
AT_START = {"python": _PYTHON.split(), "node": _NODE.split()}
"""What each interpreter has read before any hook can see it."""
LOADER = ("LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH")

_TOOLCHAINS = {
    ".py": "PYTHONIOENCODING PYTHONUSERBASE PYTHON* PYTEST_*",
    ".js": "NODE_* JEST_* VITE_* VITEST_* BABEL_* TS_* CI",
    ".go": "GOFLAGS GOOS GOARCH GODEBUG GOEXPERIMENT GOWORK GOTOOLCHAIN CGO_*",
    ".rs": "RUSTFLAGS RUSTDOCFLAGS RUST_TEST_* RUST_MIN_STACK RUSTUP_TOOLCHAIN CARGO_BUILD_* CARGO_PROFILE_*",
    ".java": "JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS CLASSPATH MAVEN_ARGS ORG_GRADLE_PROJECT_*",
}
_LIBPQ = "PGHOST PGHOSTADDR PGPORT PGDATABASE PGUSER PGPASSWORD PGPASSFILE PGSERVICE* PGOPTIONS PGSSL* PGTZ"
# A word in the project's code or dependencies, and what that library reads.
_LIBRARIES = {
    "psycopg asyncpg libpq psql pg_dump createdb dropdb postgresql:// postgres:// backends.postgresql": _LIBPQ,
    "MySQLdb mysqlclient backends.mysql": "MYSQL_HOST MYSQL_TCP_PORT MYSQL_UNIX_PORT MYSQL_PWD",
    "pyodbc": "ODBCINI ODBCSYSINI",
    "oracledb cx_Oracle": "TNS_ADMIN ORACLE_SID TWO_TASK",
    "dj_database_url active_record sqlx:: diesel::": "DATABASE_URL",
    "Rails.application": "RAILS_ENV",
    "springframework": "SPRING_*",
    "Dynaconf": "DYNACONF_* ENV_FOR_DYNACONF",
    "from_prefixed_env()": "FLASK_*",
    "setlocale(": "LANG LC_*",
}
_LIBRARY_WORDS = {word: names.split() for words, names in _LIBRARIES.items() for word in words.split()}
# A program in a registered command, and what it reads.
_PROGRAMS = {
    "go": _TOOLCHAINS[".go"],
    "cargo": _TOOLCHAINS[".rs"],
    "java|mvnw?|gradlew?": _TOOLCHAINS[".java"],
    "mysql": "MYSQL_HOST MYSQL_TCP_PORT MYSQL_UNIX_PORT",
    "docker|docker-compose": "DOCKER_HOST DOCKER_CONTEXT COMPOSE_*",
    "kubectl|helm": "KUBECONFIG",
}


def of_toolchain(suffixes: Collection[str]) -> set[str]:
    """In these functions, a name that ends in `*` stands for all that start so."""
    return {"TZ", "HOME", *LOADER, *(name for suffix in suffixes for name in _TOOLCHAINS.get(suffix, "").split())}


def of_libraries(text: str) -> set[str]:
    return {name for word, names in _LIBRARY_WORDS.items() if word in text for name in names}


def of_programs(command: str) -> set[str]:
    started = (names for program, names in _PROGRAMS.items() if re.search(rf"(?<![\w.-])(?:{program})(?!\S)", command))
    return {name for names in started for name in names.split()}
