"""The Microsoft identity platform, as far as a desktop app uses it."""

import base64
import hashlib
import json
import re
import secrets
import time
import urllib.request
from urllib.parse import parse_qsl, urlencode

from tests.emulators.server import Reply

CLIENT_ID = "00000000-1111-2222-3333-444444444444"
TENANTS = ("common", "consumers", "organizations", "example.org")
ADMIN_SCOPES = ("Files.ReadWrite.All", "Sites.Read.All")
"""What a work account's default policy lets only an administrator grant."""
GRAPH_SCOPES = {"Files.ReadWrite", *ADMIN_SCOPES}
OPENID_SCOPES = {"openid", "profile", "offline_access"}


def _base64(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def _error(code, description):
    return Reply.json({"error": code, "error_description": f"{description}\r\nTrace ID: {secrets.token_hex(8)}"}, 400)


class Identity:
    def __init__(self, emulator):
        self.emulator, self.grants = emulator, emulator.grants
        self.scopes = {}
        """By token."""
        self.consents = True
        self.has_admin_consent = False
        self.granted_instead = None
        """The Graph scopes that a login gets, where those are not the ones that it asked for."""
        self.allows_device_flow = True
        self.pending_polls = 2
        self.refreshes = 0
        self._codes = {}

    def answer(self, request):
        tenant, _, endpoint = request.path[1:].partition("/")
        if tenant not in TENANTS:
            return _error("invalid_tenant", f"AADSTS90002: Tenant '{tenant}' not found.")
        if (request.method, endpoint) == ("GET", "v2.0/.well-known/openid-configuration"):
            return self._configuration(tenant)
        form = dict(parse_qsl(request.body.decode())) or request.query
        assert "client_secret" not in form, "a public client has no secret"
        if form["client_id"] != CLIENT_ID:
            return _error("unauthorized_client", "AADSTS700016: The application was not found in the directory.")
        assert set(form.get("scope", "").split()) <= GRAPH_SCOPES | OPENID_SCOPES, "unknown scope"
        return {
            ("GET", "oauth2/v2.0/authorize"): self._authorize,
            ("POST", "oauth2/v2.0/devicecode"): self._device_code,
            ("POST", "oauth2/v2.0/token"): self._token,
        }[request.method, endpoint](form)

    def issue(self, scopes, nonce=None):
        claims = {"aud": CLIENT_ID, "iss": self.emulator.url, "sub": "user", "exp": int(time.time()) + 3600}
        tokens = {"access_token": self.grants.issue("access")}
        if "offline_access" in scopes:
            tokens["refresh_token"] = self.grants.issue("refresh")
        self.scopes |= dict.fromkeys(tokens.values(), scopes)
        return tokens | {
            "token_type": "Bearer",
            "expires_in": 3600,
            "scope": " ".join(sorted(scopes - {"offline_access"})),
            "client_info": _base64(json.dumps({"uid": "user", "utid": "tenant"}).encode()),
            "id_token": f"e30.{_base64(json.dumps(claims | {'nonce': nonce}).encode())}.",
        }

    def _configuration(self, tenant):
        plain = f"{self.emulator.url}/{tenant}"
        secure = plain.replace("http:", "https:")
        return Reply.json(
            {
                "issuer": f"{secure}/v2.0",
                "authorization_endpoint": f"{plain}/oauth2/v2.0/authorize",
                "token_endpoint": f"{secure}/oauth2/v2.0/token",
                "device_authorization_endpoint": f"{secure}/oauth2/v2.0/devicecode",
            }
        )

    def _new_code(self, form):
        code = f"code-{secrets.token_hex(12)}"
        self._codes[code] = form
        self.grants.issued.append(code)
        return code

    def _authorize(self, form):
        """The real page has a script that posts the answer. The tests' browser runs none, so it is posted from here."""
        assert re.fullmatch(r"http://localhost:\d+/?", form["redirect_uri"]), "not the registered redirect URI"
        assert (form["response_type"], form["response_mode"]) == ("code", "form_post")
        assert form["code_challenge_method"] == "S256"
        refusal = {"error": "access_denied", "error_description": "AADSTS65004: User declined to consent."}
        answer = ({"code": self._new_code(form)} if self._grants(form) else refusal) | {"state": form["state"]}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        listener = form["redirect_uri"].replace("localhost", "127.0.0.1")
        with opener.open(listener, urlencode(answer).encode(), timeout=20) as page:
            return Reply(200, page.read())

    def _grants(self, form):
        """One who is shown "Need admin approval" can only go back, which counts as declining."""
        return self.consents and (self.has_admin_consent or set(form["scope"].split()).isdisjoint(ADMIN_SCOPES))

    def _device_code(self, form):
        if not self.allows_device_flow:
            return _error("invalid_client", "AADSTS70002: The client application must be marked as 'mobile'.")
        codes = {"device_code": self._new_code(form), "user_code": "ABCD1234"}
        return Reply.json(codes | {"verification_uri": f"{self.emulator.url}/device", "expires_in": 900, "interval": 0})

    def _token(self, form):
        if form["grant_type"] == "refresh_token":
            token, asked = form["refresh_token"], set(form["scope"].split())
            if token not in self.grants.refresh:
                return _error("invalid_grant", "AADSTS50173: The provided grant has expired due to it being revoked.")
            if not asked <= self.scopes[token]:
                return _error("invalid_grant", "AADSTS65001: The user has not consented to these scopes.")
            self.refreshes += 1
            return Reply.json(self.issue(asked))
        if form["grant_type"] == "urn:ietf:params:oauth:grant-type:device_code":
            if self.pending_polls:
                self.pending_polls -= 1
                return _error("authorization_pending", "AADSTS70016: The user has not yet entered the code.")
            asked = self._codes.pop(form["device_code"], None)
            if asked and not self._grants(asked):
                return _error("authorization_declined", "AADSTS70000: User declined to consent.")
        else:
            assert form["grant_type"] == "authorization_code"
            if asked := self._codes.pop(form["code"], None):
                assert _base64(hashlib.sha256(form["code_verifier"].encode()).digest()) == asked["code_challenge"]
                assert form["redirect_uri"] == asked["redirect_uri"]
        if not asked:
            return _error("invalid_grant", "AADSTS54005: The code was already redeemed.")
        scopes = {*self.granted_instead, *OPENID_SCOPES} if self.granted_instead else set(asked["scope"].split())
        return Reply.json(self.issue(scopes, asked.get("nonce")))
