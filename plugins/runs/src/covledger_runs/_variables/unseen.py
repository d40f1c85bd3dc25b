"""The variables that toolchains, native code and libraries read, though a project never spells them out."""

import re
from collections.abc import Collection

from covledger_runs_api.runtimes import Runtime

LOADER = ("LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH")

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
    "mysql": "MYSQL_HOST MYSQL_TCP_PORT MYSQL_UNIX_PORT",
    "docker|docker-compose": "DOCKER_HOST DOCKER_CONTEXT COMPOSE_*",
    "kubectl|helm": "KUBECONFIG",
}


def of_toolchain(runtimes: Collection[Runtime]) -> set[str]:
    """In these functions, a name that ends in `*` stands for all that start so."""
    return {"TZ", "HOME", *LOADER, *(name for each in runtimes for name in each.native.split())}


def of_libraries(text: str) -> set[str]:
    return {name for word, names in _LIBRARY_WORDS.items() if word in text for name in names}


def of_programs(command: str, runtimes: Collection[Runtime]) -> set[str]:
    programs = _PROGRAMS | {each.programs: each.native for each in runtimes if each.programs}
    started = (names for program, names in programs.items() if re.search(rf"(?<![\w.-])(?:{program})(?!\S)", command))
    return {name for names in started for name in names.split()}
