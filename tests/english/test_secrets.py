"""Which texts hold a password or key. Keys are put together here, so that no scanner takes this file for a leak."""

import pytest

from memlib.english.secrets import secret_in, without_secrets

NOISE = "Zq7Lm2Xv9Rt4Bn6Kp1Wd8Hs3Fy5Gc0Ja7Ue2"
SECRETS = [
    ("my password is {}", "otter42", "a password"),
    ("The wifi password is {}.", "marmalade", "a password"),
    ("The password for the NAS is {}, keep it safe", "Tr1cky!pond", "a password"),
    ("- [stated] wifi_password: {}", "marmalade", "a password"),
    ("DB_PASSWORD={}", "pond-otter-9", "a password"),
    ('{{"password": "{}"}}', "open the gate", "a password"),
    ("I changed my password to {} yesterday", "Heron#2291", "a password"),
    ("log in as ida with password {}", "Heron#2291", "a password"),
    ("my passphrase is {}", "purple kettle wrong ladder", "a password"),
    ("postgres://ida:{}@db.example/app", "s3same", "a password"),
    ("postgres://ida:{}@db.example/app", "s3@same", "a password"),
    ("pw: {}", "otter42", "a password"),
    ("Server=db;Pwd={};", "otter42", "a password"),
    ("PGPASSWORD={} psql", "otter42", "a password"),
    ("mysql -u ida -p{} tides", "otter42", "a password"),
    ("curl -u ida:{} https://example.org", "otter42", "a password"),
    ("Authorization: Basic {}", NOISE, "a password"),
    ("Password:\n{}", "otter42", "a password"),
    ("| password | {} |", "otter42", "a password"),
    ("<password>{}</password>", "otter42", "a password"),
    ("{} is my wifi password", "otter42", "a password"),
    ("mein Passwort lautet {}", "otter42", "a password"),
    ("mi contraseña es {}", "otter42", "a password"),
    ("パスワードは{}です", "otter42", "a password"),
    ("clientSecret: {}", NOISE, "an API key"),
    ("here's my key {}", NOISE, "an API key"),
    ("use {}.", f"xai-{NOISE}", "an API key"),
    ("use {}.", f"sl.{NOISE}", "an access token"),
    ("my bank PIN is {}", "4417", "a PIN"),
    ("use {} for it", f"sk-ant-{NOISE}", "an API key"),
    ("use {} for it", "AKIA" + NOISE[:16].upper(), "an API key"),
    ("the API key for the tide service is {}", NOISE.lower(), "an API key"),
    ("export TIDE_TOKEN={}", NOISE, "an API key"),
    ("{}", f"ghp_{NOISE}", "an access token"),
    ("Authorization: Bearer {}", NOISE, "an access token"),
    ("{}", f"eyJ{NOISE}.{NOISE}.{NOISE}", "an access token"),
    (
        "here:\n{}\nthanks",
        f"-----BEGIN RSA PRIVATE {'KEY'}-----\n{NOISE}\n-----END RSA PRIVATE KEY-----",
        "a private key",
    ),
]
HARMLESS = [
    "locker code 7731-QX",
    "fixed in commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "my password manager is 1Password",
    "password_manager: KeePassXC",
    "The password is in the safe.",
    "The password is stored in Bitwarden",
    "the password was wrong",
    "Password: see the vault",
    "password: ${DB_PASSWORD}",
    "password = os.environ['DB_PASSWORD']",
    "Passwords must be 12 characters long",
    "the password is 16 characters long",
    "The API key is in TIDE_API_KEY",
    "api_key: TIDE_API_KEY_2",
    "The key is under the flowerpot",
    "The secret is patience",
    "token limit: 128000",
    "the key is 550e8400-e29b-41d4-a716-446655440000",
    "cache key: build-linux-x86_64-2024",
    "set hf_hub_download_timeout_seconds",
    "argon2 is my password hash",
    "the password is case-sensitive",
    "the pass is 2100m high",
    "Das Passwort ist falsch",
    "pin numpy to 1.26",
    "we use sk-learn-compatible-estimators-everywhere",
    "https://example.org:8080/a@b",
    "order 550e8400-e29b-41d4-a716-446655440000",
]


@pytest.mark.parametrize(("form", "secret", "kind"), SECRETS)
def test_a_secret_is_named_and_can_be_hidden(form, secret, kind):
    assert secret_in(form.format(secret)) == kind
    hidden = without_secrets(form.format(secret))
    assert hidden == form.format("[secret]")
    assert secret_in(hidden) is None


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_of_secrets_and_ordinary_codes_raise_no_alarm(text):
    assert secret_in(text) is None
