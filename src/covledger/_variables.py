"""What kind of thing an environment variable is: a session's noise, a machine's habit, a key or a secret."""

import os
import re

# Where programs are and how they speak; nothing that grants access, or that makes a program load code.
_BASICS = """
    PATH HOME USER LOGNAME SHELL TMPDIR TEMP TMP TZ LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY
    LC_NUMERIC LC_TIME CI XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION
    NVM_DIR VOLTA_HOME JAVA_HOME CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH DOTNET_ROOT
    GOCACHE GOMODCACHE GRADLE_USER_HOME JACOCO_HOME
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA PROGRAMDATA
"""
PIPELINE = (
    *("GITHUB_BASE_REF", "GITHUB_REF", "GITHUB_SHA", "GITHUB_WORKSPACE"),
    *("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_MERGE_REQUEST_DIFF_BASE_SHA", "CI_MERGE_REQUEST_EVENT_TYPE"),
    *("CI_COMMIT_SHA", "CI_PROJECT_DIR"),
)
BASICS = frozenset(_BASICS.split())

# They tell a process that it is part of a run of ours or of coverage.py's. A run inside that run has its own.
_OF_A_RUN = "COVLEDGER_(?:RUN|TRACE|MEASURE|UNIT|PLAN|JS|CHILD|LOOKUPS)|COVERAGE_PROCESS_CONFIG"

# They differ from one terminal, login or agent to the next.
_NOISE = """
    _ _P9K_.* __.* SHLVL PWD OLDPWD PS[0-4] PROMPT_COMMAND RPROMPT HIST(FILE|SIZE|FILESIZE|CONTROL|TIMEFORMAT)
    TERM TERM_(PROGRAM.*|SESSION_ID|FEATURES) TERMINFO.* TERMCAP COLORTERM COLORFGBG LS_?COLORS GPG_TTY STY
    WINDOWID WINDOWPATH TMUX.* ZELLIJ.* ITERM_.* LC_TERMINAL.* KITTY_.* WEZTERM_.* ALACRITTY_.* GHOSTTY_.* KONSOLE_.*
    WARP_.* WT_(SESSION|PROFILE_ID) VTE_VERSION TERMINAL_EMULATOR TERMINATOR_.* STARSHIP_.* ATUIN_.* P9K_.* DIRENV_.*
    SSH_(AUTH_SOCK|AGENT_.*|CLIENT|CONNECTION|TTY|ASKPASS.*) GPG_AGENT_INFO XAUTHORITY DBUS_.* SESSION_MANAGER
    XDG_(SESSION_.*|SEAT.*|VTNR|RUNTIME_DIR|CURRENT_DESKTOP|MENU_PREFIX|ACTIVATION_TOKEN) DESKTOP_(SESSION|STARTUP_ID)
    GDMSESSION GNOME_.* KDE_.* GIO_LAUNCHED_.* INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID MANAGERPID MOTD_SHOWN
    MEMORY_PRESSURE_.* XPC_.* SECURITYSESSIONID LaunchInstanceID COMMAND_MODE WSL_.* WSLENV SUDO_.*
    VSCODE_.* ELECTRON_(RUN_AS_NODE|NO_ATTACH_CONSOLE) CHROME_DESKTOP ORIGINAL_XDG_.* CURSOR_(AGENT|TRACE_ID|CLI.*)
    CLAUDECODE CLAUDE_(CODE_.*|PROJECT_DIR|PLUGIN_.*|AGENT_.*|ENV_FILE|PID) CODEX_.* GEMINI_CLI.* AI_AGENT NVIM.*
    INSIDE_EMACS COVLEDGER_.* COVERAGE_MCP_.* PYTEST_(CURRENT_TEST|VERSION|XDIST_(WORKER.*|TESTRUNUID))
"""
# They say how a machine or its user likes things done, and many libraries ask for them in passing.
_HABITS = """
    COLUMNS LINES DISPLAY WAYLAND_DISPLAY EDITOR VISUAL BROWSER (MAN)?PAGER MANPATH INFOPATH HOSTNAME HOSTTYPE
    OSTYPE MACHTYPE USERNAME LNAME (NO|FORCE)_(COLOR|HYPERLINK|TTY) CLICOLOR.* PY_COLORS LC_.* XDG_.* GTK.* GDK_.* QT_.*
    ZSH.* ZDOTDIR BASH_.* (?i:(https?|ftp|all|no|grpc)_proxy) SSL_CERT_(FILE|DIR) (REQUESTS|CURL|AWS)_CA_BUNDLE
    NODE_(EXTRA_CA_CERTS|USE_.*|NO_WARNINGS|REPL_.*|DISABLE_COLORS|COMPILE_CACHE|VERSION) NODE INIT_CWD COLOR
    (?i:npm_.*) YARN_.* PNPM_.* COREPACK_.* BUN_INSTALL NVM_.* FNM_.* ASDF_.* MISE_.* PYENV_.* RBENV_.* SDKMAN_.*
    HOMEBREW_.* NIX_.* _?CONDA_.* _CE_.* MAMBA_.* VIRTUAL_ENV_.* PIP_.* PIPX_.* UV UV_.* POETRY_.* SETUPTOOLS_.*
    PYTHON(UNBUFFERED|DONTWRITEBYTECODE|PYCACHEPREFIX|STARTUP|BREAKPOINT|FAULTHANDLER|IOENCODING|USERBASE)
    PYTHON_(VERSION|SHA256|PIP_.*|GET_PIP_.*|SETUPTOOLS_.*|BASIC_REPL|HISTORY|COLORS) PYDEVD_.* BUNDLED_DEBUGPY_PATH
    GIT_(EDITOR|PAGER|ASKPASS|TERMINAL_PROMPT|SSH.*|SSL_.*|EXEC_PATH|OPTIONAL_LOCKS|CONFIG_.*|AUTHOR_.*|COMMITTER_.*)
    GH_PAGER DEBIAN_FRONTEND CLAUDE_.* (DY)?LD_(LIBRARY_PATH|PRELOAD|FALLBACK_LIBRARY_PATH) CODESPACES? CODESPACE_.*
    GITHUB_(ACTION.*|ACTOR.*|.*REF.*|SHA|RUN_.*|WORK.*|JOB|ENV|PATH|OUTPUT|STEP_SUMMARY|EVENT_.*|REPOSITORY.*|SERVER_URL)
    RUNNER_(OS|ARCH|NAME|TEMP|TOOL_CACHE) GITLAB_CI CI_.* BUILD_(ID|NUMBER) CIRCLECI BUILDKITE TF_BUILD
    CIRRUS_CI TEAMCITY_VERSION
    LESS([A-Z]{4,}|_.*)? PROMPT MAIL TTY WINDOW TERMINAL UID GID SNAP(_.*)? PYCHARM_.* JPY_.* NODE_DEBUG
    _PYTHON_SYSCONFIGDATA_NAME .*_CA_CERTS(_FILE)? GRPC_DEFAULT_SSL_ROOTS_FILE_PATH (OMP|MKL|OPENBLAS)_NUM_THREADS
"""

_KEY_WORD = r"(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE|CODE)|CREDENTIAL)S?\d*|(?<![A-Z])(?:PASS|PWD?|PAT|AUTH|SALT)"
_KEY_NAME = rf"(?i)(?:{_KEY_WORD}|COOKIE|WEBHOOK)(?![A-Z])"
# As in TOKEN_URL and AUTH_MODE: it is about a key, and is none.
_ABOUT_A_KEY = r"""(?ix)^(?:USE|SKIP|ENABLE|DISABLE|REQUIRE|NO|MAX|MIN|NUM)_
    |(?:^|_)(?:UR[IL]S?|DSN|HOST|PORT|ENDPOINT|DOMAIN|MODE|TYPE|METHOD|BACKEND|PROVIDER
    |ENABLED|DISABLED|REQUIRED|TTL|TIMEOUT|EXPIRY|LIMIT|LENGTH|SIZE|PREFIX|NAME|TABLE|BUCKET|DB|DATABASE|STORE|DIR
    |MODEL|ALGORITHM|PATH|USER|USERNAME|REGION|SCHEMA|QUEUE|ISSUER|AUDIENCE)$"""
_PLACE = r"(?i)^[a-z][\w+.:-]*://|\b(?:host|server|dbname|data\ source)="
_PASSWORDS = (r"://[^/\s:]*:([^/\s]+)@", r"(?i)(?:password|passwd|pwd|secret|token|key|sig)=([^\s;&]+)")
_STOCK_WORDS = "password|postgres|postgresql|changeme|localhost|development|production|disabled|required|undefined"


def _words(patterns: str) -> str:
    return "|".join(patterns.split())


def is_of_a_run(name: str) -> bool:
    return bool(re.fullmatch(_OF_A_RUN, name))


def is_noise(name: str) -> bool:
    return bool(re.fullmatch(_words(_NOISE), name))


def is_ambient_variable(name: str) -> bool:
    """Whether any shell or agent may have set it, whatever the project."""
    if re.search(r"(?i)(?:^|_)(?:DB|DATABASE|DSN)(?:_|$)", name):
        return False
    return name in BASICS or is_noise(name) or bool(re.fullmatch(_words(_HABITS), name))


def is_key(name: str, value: str) -> bool:
    """Without a key a test is refused. Without the address of a thing, it goes to another."""
    return bool(re.search(_KEY_NAME, name)) and not (re.search(_ABOUT_A_KEY, name) or re.search(_PLACE, value))


def is_vital(name: str, value: str) -> bool:
    """Whether a test that wants it must not go on without it."""
    if name == "NODE_OPTIONS":
        return not re.fullmatch(r"(?:\s*--(?:max[-_]\w+[-_]space[-_]size=\d+|no-warnings|use-\w+-ca))*\s*", value)
    return not (is_ambient_variable(name) or is_key(name, value))


def is_secret(name: str, value: str, *, allowed_by_name: bool) -> bool:
    """Whether to blank it out of output. Blanking a path or a plain word would garble ordinary text."""
    if _is_path(value) or _is_plain(value):
        return False
    if _passwords(value) or ("WEBHOOK" in name and "://" in value):
        return True
    if re.search(_KEY_NAME, name) and not re.search(_ABOUT_A_KEY, name):
        return True
    if allowed_by_name and len(value) >= 8 and not re.fullmatch(r"[a-z]{,12}|[a-z_]+(?:\.[a-z_]+)+", value):
        return True
    looks_secret = _random_parts(value) or re.search("://[^/]*@", value) or _is_like_a_password(value)
    return bool(looks_secret) and not is_ambient_variable(name)


def secret_parts(secret: str) -> list[str]:
    """What is secret even on its own. The rest of an address or a document, such as `localhost:5432`, is not."""
    if not re.search(rf"{_PLACE}|[\n{{]", secret):
        return [secret]
    return [part for part in (*_passwords(secret), *_random_parts(secret)) if not _is_plain(part)]


def _passwords(value: str) -> list[str]:
    return [found for pattern in _PASSWORDS for found in re.findall(pattern, value)]


def _is_path(value: str) -> bool:
    if not value.startswith(("/", "./", "~/")):
        return False
    # A key in base64 may start with a slash too.
    return not _random_parts(value) or os.path.exists(os.path.dirname(value.partition(":")[0]).rstrip("/"))  # noqa: PTH110, PTH120


def _is_plain(value: str) -> bool:
    return len(value) < 4 or bool(
        re.fullmatch(rf"[A-Z]?[a-z]{{,7}}|[A-Z]{{,7}}|[\d.]{{,5}}|(?i:{_STOCK_WORDS})", value)
    )


def _is_like_a_password(value: str) -> bool:
    kinds = ("[a-z]", "[A-Z]", r"\d", "[!#$%&*?@^]")
    return bool(re.fullmatch(r"\S{8,64}", value)) and all(re.search(kind, value) for kind in kinds)


def _random_parts(value: str) -> list[str]:
    """Words that are longer than names are, or that change more often between digits, capitals and small letters."""

    def is_random(word: str) -> bool:
        turns = len(re.findall(r"(?=[a-zA-Z]\d|\d[a-zA-Z]|[a-z][A-Z])", word[:200]))
        spacing = 6 if re.search(r"\d", word) else 4
        is_unbroken = re.search(r"[a-z\d]{16}|[A-Z\d]{16}", word)
        return bool(is_unbroken) or (turns >= 4 and turns * spacing >= min(len(word), 200))

    return [word for word in re.findall(r"[\w+-]{8,}", value) if is_random(word)]
