"""Where tokens are kept."""

import keyring
import pytest
from keyring.backend import KeyringBackend

from memlib.backends.cloud.login import Vault
from memlib.backends.errors import LoginRequired
from tests.support import tree


class Keychain(KeyringBackend):
    priority = 1

    def __init__(self):
        self.secrets, self.room = {}, 1280

    def get_password(self, service, username):
        return self.secrets.get(username)

    def set_password(self, service, username, password):
        if len(password) > self.room:
            raise OSError("too long, as on Windows")
        self.secrets[username] = password

    def delete_password(self, service, username):
        del self.secrets[username]


@pytest.fixture
def keychain(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", Keychain())
    monkeypatch.delenv("MEMLIB_HOME")
    return keyring.get_keyring()


@pytest.mark.parametrize(("token", "in_file"), [("secret", False), ("secret" * 500, True)], ids=["fits", "too long"])
def test_tokens_go_to_the_keychain_or_else_to_a_file_and_logout_keeps_only_the_app(keychain, tmp_path, token, in_file):
    vault = Vault("gdrive", tmp_path)
    vault.save({"refresh": "an earlier secret"}, {"client_id": "app"})
    vault.save({"refresh": token})
    assert vault.tokens() == {"refresh": token}
    assert (b"secret" in tree(tmp_path)["logins/gdrive.json"]) == in_file
    assert vault.forget_tokens()
    assert (keychain.secrets, vault.app()) == ({}, {"client_id": "app"})
    with pytest.raises(LoginRequired):
        vault.tokens()
