"""What a command gets of the caller's environment, and what of it is kept."""

import os
import shlex
import shutil
import sys

import attrs
import pytest

from covledger.api import CovledgerError, Environment
from covledger.testing import need

TOKEN = "ghp_Zq7Xk2LmN9pQr4StUv8WxYz1AbCdEf3GhJ56"
PYTHON = shlex.quote(sys.executable)
DESKTOP = dict.fromkeys(
    [
        *("TERM", "COLUMNS", "PWD", "SHLVL", "DISPLAY", "EDITOR", "SSH_AUTH_SOCK", "https_proxy", "npm_config_cache"),
        *("CLAUDECODE", "VSCODE_PID", "NO_COLOR", "PYTHONUNBUFFERED", "NAME", "DEBUG"),
    ],
    "1",
)


@pytest.fixture
def host(make_host, repo):
    repo.commit({".gitignore": ".env\n*.log\nout/\n"})
    return make_host(repo)


def calling(host, variables, *, typed=False, **settings):
    settings = attrs.evolve(host.context().settings, **settings)
    host.environment = Environment.here(settings, {"PATH": os.environ["PATH"], **variables}, typed=typed)


def register(host, command):
    host.call(
        "register_test_command", name="t", command=command, human_approved=True, approved_by="a", approval_note="b"
    )


def run(host, command=None, **more):
    if command:
        register(host, command)
    return host.call("run_test", command_ref="t", wait=True, **more)


SETTINGS = "from pydantic_settings import BaseSettings\nclass S(BaseSettings):\n"
NAMINGS = [
    ("DATABASE_URL", "db.py", 'url = dict(os.environ).get("DATABASE_URL", "dev.db")'),
    ("DATABASE_URL", "settings.py", "import dj_database_url"),
    ("DATABASE_URL", ".env", "DATABASE_URL=sqlite:///dev.db"),
    ("DATABASE_URL", "schema.prisma", 'url = env("DATABASE_URL")'),
    ("DATABASE_URL", "config.py", f"{SETTINGS}    database_url: str = 'dev.db'"),
    ("APP_DB", "config.py", f"{SETTINGS}    model_config = dict(env_prefix='app_')\n    db: str = 'dev.db'"),
    ("APP_DB", "config.py", 'import os\nown = {k: v for k, v in os.environ.items() if k.startswith("APP_")}'),
    ("DEBUG", "settings.py", 'DEBUG = env.bool("DEBUG", False)'),
    ("PORT", "server.js", "const { HOST, PORT = 80 } = process.env;"),
    ("PORT", "server.ts", "listen(process.env.PORT ?? 80)"),
    ("PORT", "main.go", 'var port = os.Getenv("PORT")'),
    ("STAGE", "test.sh", 'STAGE="${STAGE:-dev}"'),
    ("STAGE", "bin/test", "#!/bin/sh\necho $STAGE"),
    ("CI_DB", "db.py", 'os.getenv("CI_DB")'),
    ("PGDATABASE", "requirements.txt", "psycopg[binary]"),
    ("TOKEN_URL", "auth.py", 'os.getenv("TOKEN_URL")'),
]


def test_a_withheld_variable_that_the_project_names_stops_the_run_before_it_starts(host, repo):
    register(host, "touch ran")
    for name, path, text in NAMINGS:
        calling(host, {name: "pg://me:s3cr3t-word@scratch"})
        repo.write(path, f"{text}\n")

        error = run(host)["error"]

        assert all(word in error for word in (path, f"--allow-env {name}", f"--withhold-env {name}")), text
        (repo.path / path).unlink()
    assert not (repo.path / "ran").exists()


def test_the_search_by_name_needs_no_language_plugin(make_host, host, repo):
    host = make_host(repo, COVLEDGER_DISABLE="python,javascript")
    repo.commit({"db.py": 'URL = os.environ["DB"]\n', "server.ts": "listen(process.env.PORT)\n"})
    assert not {"python", "javascript"} & {each.name for each in host.context().languages}

    for name, path in ("DB", "db.py"), ("PORT", "server.ts"):
        calling(host, {name: "scratch"})
        assert f"{path} names" in run(host, "true")["error"]


def test_a_quoted_name_counts_once_some_code_reads_a_copy_of_the_environment(host, repo):
    repo.commit({"db.py": 'URL = setting("DB_URL")\n', "settings.py": "import os\nsetting = dict(os.environ).get\n"})
    calling(host, {"DB_URL": "scratch"})

    assert "db.py names" in run(host, "true")["error"]


def test_a_desktops_variables_and_mere_words_stop_nothing(host, repo):
    calling(host, DESKTOP | {"DATABASE_URL": "pg://scratch", "NODE_OPTIONS": "--max-old-space-size=4096"})
    code = 'import os\nDEBUG, NAME = "DEBUG", {"NAME": 1}\n# os.environ["DATABASE_URL"]\n'
    repo.commit(
        {
            "size.py": "import shutil\nshutil.get_terminal_size()\n",
            "app.py": code + 'os.environ["DATABASE_URL"] = "mine"\n',
            "app.js": "const NAME = 1; console.log(`${NAME}`, levels.DEBUG, process.env.TERM);\n",
            "labels.py": 'LABEL = "DATABASE_URL"\n',
            "release.sh": 'NAME=shop\necho "$NAME $PWD"\n',
            "README.md": 'Set $DATABASE_URL, or os.environ["NAME"].\n',
            ".env.example": "DATABASE_URL=\n",
            ".github/workflows/ci.yml": "run: echo $DATABASE_URL\n",
        }
    )

    ended = run(host, f"{PYTHON} app.py && {PYTHON} size.py")

    assert (ended["status"], ended["warnings"]) == ("passed", [])


LOOKS = "import os\ntry:\n    {}\nexcept BaseException:\n    pass\nopen('fell-back', 'w')\n"


@pytest.mark.parametrize(
    ("command", "source"),
    [
        (f"{PYTHON} look; touch fell-back", LOOKS.format("os.getenv('DB_' + 'url'.upper())")),
        (f"PYTHONPATH=src {PYTHON} look", LOOKS.format("os.environ.copy().get('db_url'.upper())")),
        ("sh wrapper.sh python3", LOOKS.format("'db_url'.upper() in os.environ")),
        ("sh wrapper.sh node", "process.env['db_url'.toUpperCase()]; require('fs').writeFileSync('fell-back', '')"),
        ("echo ${DB_URL:-dev} > fell-back", ""),
    ],
)
def test_a_look_up_stops_the_whole_run_before_its_fallback(host, repo, command, source):
    need("node" not in command or shutil.which("node"), "node")
    repo.commit({"look": source, "wrapper.sh": "export PYTHONPATH=src NODE_OPTIONS=--no-warnings\n$1 look\n"})
    calling(host, {"DB_URL": "pg://scratch"})

    assert "--allow-env DB_URL" in run(host, command)["error"]
    assert not (repo.path / "fell-back").exists()


def test_what_an_interpreter_reads_at_its_start_stops_only_a_run_that_starts_it(host):
    calling(host, {"PYTHONPATH": "src"})

    assert run(host, "true")["status"] == "passed"
    assert "--allow-env PYTHONPATH" in run(host, f"{PYTHON} -c pass")["error"]


def test_the_operator_allows_or_withholds_and_a_key_only_gets_a_note(host, repo):
    repo.commit({"look.py": "import os\nprint(os.getenv('DB_URL'), os.getenv('API_TOKEN'), file=open('a.log', 'w'))\n"})
    variables = {"DB_URL": "scratch", "API_TOKEN": TOKEN, "OTHER_TOKEN": TOKEN}
    register(host, f"{PYTHON} look.py")

    def seen(**settings):
        calling(host, variables, **settings)
        notes = " ".join(run(host, reuse_if_unchanged=False)["warnings"])
        return (repo.path / "a.log").read_text().split(), [name for name in variables if name in notes]

    assert seen(allow_env=("DB_URL",)) == (["scratch", "None"], ["API_TOKEN"])
    assert seen(withhold_env=("DB_URL", "API_TOKEN")) == (["None", "None"], [])
    assert seen(typed=True) == (["scratch", TOKEN], [])
    assert seen(typed=True, clean_env=True) == (["None", "None"], ["DB_URL", "API_TOKEN"])


def test_a_command_line_passes_on_a_large_environment_but_not_that_of_an_outer_run(cli, repo):
    large = {f"LARGE_{number}": "é" * 50_000 for number in range(10)}
    cli.run("commands", "register", "t", 'printf %s "$COVLEDGER_TRACE$MODE$LARGE_9" > seen')

    done = cli.run("commands", "run", "t", MODE="not UTF-8: \udcff", COVLEDGER_TRACE="outer", **large)

    assert (done.code, (repo.path / "seen").read_bytes()) == (0, b"not UTF-8: \xff" + large["LARGE_9"].encode())


def test_a_pass_is_reused_over_noise_restarts_and_its_own_output_but_not_over_a_changed_variable(make_host, host, repo):
    calling(host, {"MODE": "a", "SHLVL": "1"}, typed=True)
    first = run(host, "mkdir -p out; date +%N >> a.log; touch out/$$")

    host = make_host(repo)
    calling(host, {"MODE": "a", "SHLVL": "2", "OLDPWD": "/", "_": "x"}, typed=True)
    assert run(host)["id"] == first["id"]
    calling(host, {"MODE": "b"}, typed=True)
    assert (run(host)["submission_reused"], run(host)["submission_reused"]) == (False, True)


def test_settings_that_change_during_a_run_count_as_its_output_only_the_second_time(host, repo):
    repo.write(".env", "A=1\n")
    register(host, "echo B=2 >> .env")

    assert [run(host)["submission_reused"] for _ in range(3)] == [False, False, True]


def test_a_secret_in_an_argument_is_used_and_not_stored(make_host, host, repo, scratch_home):
    calling(host, {"API_TOKEN": TOKEN}, typed=True)

    ended = run(host, "echo {{args}} > a.log", arguments=[TOKEN], detailed=True)

    assert (repo.path / "a.log").read_text().strip() == TOKEN
    assert TOKEN not in str(ended)
    with pytest.raises(CovledgerError, match="holds the value of API_TOKEN"):
        register(host, f"echo {TOKEN}")
    make_host(repo)
    assert [file for file in scratch_home.rglob("*") if file.is_file() and TOKEN.encode() in file.read_bytes()] == []


def test_secrets_are_blanked_however_they_are_cut_and_ordinary_output_stays(host, repo):
    secrets = {
        "API_TOKEN": TOKEN,
        "INNOCENT": "a81f03c7be5d49e2a6f0",
        "DB_PASSWORD": "hunter2",
        "DATABASE_URL": "postgres://app:Tr0ub4dor@localhost:5432/shop",
        "SECRET_KEY": "my-development-only-secret",
    }
    plain = {"AUTH_MODE": "session", "PGPASSWORD": "postgres", "APP": "shop.settings.test", "REGION": "eu-west-1"}
    calling(host, secrets | plain | {"IMAGE": "python3.11-slim", "KEYRING_BACKEND": "x86_64"}, typed=True)
    ordinary = [
        "session postgres shop.settings.test eu-west-1 python3.11-slim x86_64",
        "no answer from localhost:5432 in development, hunter22 ... collecting...",
    ]
    cut = {
        f"'{TOKEN[:12]}...{TOKEN[-13:]}' '{TOKEN[:5]}[30 chars]{TOKEN[-5:]}'": "'***...***' '***[30 chars]***'",
        f"- {TOKEN[9:22]} 'a81f0…' password=hunter2": "- *** '***…' password=***",
        "'postgres://app:Tr0u...5432/shop' Tr0ub4dor my-development-only-secret": "'***...***' *** ***",
    }
    repo.write("a.log", "\n".join([*ordinary, *cut]))

    assert run(host, "cat a.log; false")["output_tail"] == [*ordinary, *cut.values()]
