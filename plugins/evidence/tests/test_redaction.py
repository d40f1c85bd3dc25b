"""A secret's value goes, and the code around it stays."""

import re

import pytest

from covledger_evidence._redaction import redact
from covledger_evidence_api import Annotation

KEPT = r"""
a / b // c, https://example.org/a/b, src/a/b.py, ./a/b, </a>, @app.route, pkg@1.2.3 and credentials
if user.password == form.password:
if header.startswith("Bearer "):
def login(user, password=None, api_key: str | None = None, secret=b""):
@app.route("/admin/users")
Accept bearer tokens, and Basic authentication
return send(password=form_password, client_secret=config["client_secret"], access_token=token.value)
password = request.form.get("password")
if grant_type == "password" or token_type == "Bearer" or token == "keyword":
INVALID_PASSWORD = "invalid_password"
errors = {"password": "The password is too short.", "client_secret": client_secret}
print("Your password: ", hidden, "(kept)")
headers["Authorization"] = f"Bearer {token}"
url = f"postgres://{user}:{password}@{host}/db" if url.startswith("mysql://") else None
if key.startswith(b"-----BEGIN PRIVATE KEY-----") or key.startswith(b"ghp_"):
return self.key or args.pem or options?.env or process.env.HOME
from app.secrets.rotation import rotate  # app/secrets/rotation.py
for key in ("client_secret", "redirect_uri"): hashed = digest(password, "sha256").encode("utf-8")
ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
errors["password"] = "This field is required"
return jwt.sign(claims, "Ed25519Signer", "base64url", "PKCS1v15", "secp256k1", "pbkdf2_sha256", "rfc7519-token")
if password1 != password2: return hash(password=password1, key="ECDH-ES+A128KW", name="X509CertificateThumbprintSha256")
""".strip().split("\n")
# The secret parts are between « and ».
CUT = r"""
at «C:\Users\me\x», «\\host\share», «~/x», «file:///a» and («/home/me/b»)
cc -I«/usr/include» with «.env.local» and «id_rsa»
open("«C:\Users\Ann Lee\a.txt»", "«/home/me/my docs/b»", "«server.key»", "«secrets/db.txt»")
«1+bot[bot]@users.example.org» wrote
{"api_key": "«two words»", "user": "ann"}
password: str = '«hunter»'
char password[32] = "«hunter2hunter2»";
if password == "«swordfish»" and user == "root":
if "«swordfish»" == form.password:
const dbPassword = process.env.PW || "«swordfish»";
secret = os.getenv("APP_SECRET", "«Zq7hunter2»") if live else "«dev only»"
connect(user="app", passwd=b"«super_secret_password»", port=5)
Authorization: BEARER «abc»
send("Bearer «a8Hq2Lz9Xv41»")
connect("postgres://app:«p@ss»@db/x?sslmode=on")
connect("Server=db;Password=«letmein»;Port=5")
PASSWORD=«Zq7hunter2» ./run
user, password := "«admin»", "«sword fish»"
jwtSecret := []byte("«swordfish»")
secret = SecretStr("«swordfish»")
if password.strip() == "«swordfish»" or headers.get("X-Api-Key") == "«swordfish»" or pin == "«4542»":
sql.Open("mysql", "root:«swordfish»@tcp(db:3306)/app")
smtp.login("bot", "«Graaei6218x»")
return jwt.sign(claims, "«Graaei6218x»")
os.system("curl -u admin:«Graaei6218x» https://example.org")
run("ALTER USER app WITH PASSWORD '«swordfish»'")
if token == "«ghp_Zq7plantedtoken»" or key == "«AKIAZQ7PLANTED000000»":
mail("«SG.aaaaaaaaaaaaaaaaaaaaa1.bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb»")
check("«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl»")
sign("«9f86d081884c7d659a2feaa0c55ad015»", "«wJalrXUtnFEMI/K7MDENG/bPxRfiCYzq81Kx3LmP»")
load("-----BEGIN RSA PRIVATE KEY-----\n«MIIEowIBAAKC\nAQEA\n»-----END RSA PRIVATE KEY-----")
""".strip().split("\n")


@pytest.mark.parametrize("text", KEPT + CUT)
def test_redaction_takes_what_it_should_and_no_more(text):
    parts = text.replace("»", "«").split("«")
    shown = "".join("[redacted]" if at % 2 else part for at, part in enumerate(parts))

    assert redact("".join(parts)) == redact(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "Change the admin password to «Summer2024»",
        "use admin/«Graaei6218x» to log in, or mysql -uroot -p«Passw0rd!»",
        "**password**: «Graaei6218x»",
        "Rotated key «9f86d081884c7d659a2feaa0c55ad015»",
        "Fix the token check of 8e611d73 (CVE-2022-29217, GHSA-ffqj-6fqr-9h24) for OAuth2Session on python3.11",
    ],
)
def test_prose_loses_a_made_up_word_beside_talk_of_passwords(text):
    assert redact(text.replace("«", "").replace("»", ""), code=False) == re.sub("«.*?»", "[redacted]", text)


@pytest.mark.parametrize(
    "text",
    [
        "WHY: the password is «Gmaimn1884x»",
        "def connect(user77name):  # use admin/«Dlmtml9344x» to log in",
        "function connect() { // the token is «Dlmtml9344x»",
    ],
)
def test_a_comment_in_code_is_redacted_as_prose(text):
    assert redact(text.replace("«", "").replace("»", "")) == re.sub("«.*?»", "[redacted]", text)


def test_prose_and_this_machines_folders_are_redacted_in_answers(owner):
    owner.index(commits=1, releases=0)
    context, body = owner.host.context(), "Set password=letmein, see server.key and /admin/users"

    owner.service.annotate(context, Annotation("annotation:1", "me", body, "note", "2026-01-01T00:00:00Z"))
    found = owner.service.read(context, "annotation", "annotation:1")["data"]["data"]

    assert found["body"] == "Set password=[redacted], see [redacted] and /admin/users"
    assert found["gaps"][0].startswith("redacted:")
    assert redact("in /code/app/a.py, not /code/apple", ("/code/app",)) == "in [redacted], not /code/apple"


def test_source_in_a_folder_named_secrets_is_read_and_its_data_is_not(owner, shop):
    source = 'def rotate(age):\n    if age > 90:\n        return renew(password="swordfish")\n'
    shop.commit({"app/secrets/rotation.py": source, "app/secrets/db.txt": "swordfish"})
    owner.index()

    [rule] = owner.ask("archaeology_list_rules", filter={"path": "app/secrets"})["data"]["data"]["items"]
    state = owner.ask("history_get_state", reference={"kind": "revision", "revision": "HEAD"})["data"]["data"]["state"]

    assert rule["title"].endswith('when age > 90, then return renew(password="[redacted]")')
    assert [each["path"] for each in state["path_changes"]] == ["[redacted]", "app/secrets/rotation.py"]
