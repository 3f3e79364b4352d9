"""Google's OAuth endpoints, for one registered desktop app and a user who answers at once."""

import base64
import hashlib
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.emulators.drive_discovery import Violation
from tests.emulators.server import Reply

APP = {"client_id": "1234-memlib.apps.googleusercontent.com", "client_secret": "GOCSPX-emulated"}
SCOPE = "https://www.googleapis.com/auth/drive"


class OAuth:
    def __init__(self, grants):
        self.grants = grants
        self.endpoints = {"/o/oauth2/auth": self._authorize, "/token": self._token, "/revoke": self._revoke}
        self.consents = True
        self.lets_user_in = True
        """False for an app in testing that lacks this test user. Google's page then ends the login, unanswered."""
        self.granted_scope = None
        """What the user leaves ticked, where that is not what was asked for."""
        self.scopes = {}
        """By token."""
        self.refreshes = 0
        self._codes = {}

    def issue(self, scope=SCOPE, kinds=("access", "refresh")):
        tokens = {f"{kind}_token": self.grants.issue(kind) for kind in kinds}
        self.scopes |= dict.fromkeys(tokens.values(), scope.split())
        return tokens | {"expires_in": 3599, "scope": scope, "token_type": "Bearer"}

    def _authorize(self, request):
        query = request.query
        redirect = urlsplit(query["redirect_uri"])
        if (query["response_type"], query["code_challenge_method"]) != ("code", "S256"):
            raise Violation("a login must ask for a code, with PKCE")
        if redirect.scheme != "http" or redirect.hostname not in ("127.0.0.1", "localhost"):
            raise Violation("a desktop app must redirect to loopback")
        if query["client_id"] != APP["client_id"]:
            return _error("invalid_client", 401)
        if not self.lets_user_in:
            return Reply(200, b"Access blocked: the app has not completed the Google verification process")
        answer = {"error": "access_denied"}
        if self.consents:
            answer = {"code": f"4/{secrets.token_hex(12)}"}
            self._codes[answer["code"]] = query
            self.grants.issued.append(answer["code"])
        location = f"{query['redirect_uri']}?{urlencode(answer | {'state': query['state']})}"
        return Reply(302, headers={"Location": location})

    def _token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        client = [form.get("client_id"), form.get("client_secret")]
        if basic := request.headers.get("Authorization"):
            client = base64.b64decode(basic.removeprefix("Basic ")).decode().split(":")
        if client != list(APP.values()):
            return _error("invalid_client", 401)
        if form["grant_type"] == "refresh_token":
            if form["refresh_token"] not in self.grants.refresh:
                return _error("invalid_grant")
            self.refreshes += 1
            return Reply.json(self.issue(" ".join(self.scopes[form["refresh_token"]]), ["access"]))
        asked = self._codes.pop(form["code"], None)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        if not asked or (asked["code_challenge"], asked["redirect_uri"]) != (challenge.decode(), form["redirect_uri"]):
            return _error("invalid_grant")
        lasts = (asked.get("access_type"), asked.get("prompt")) == ("offline", "consent")
        kinds = ["access", "refresh"] if lasts else ["access"]
        return Reply.json(self.issue(self.granted_scope or asked["scope"], kinds))

    def _revoke(self, request):
        if dict(parse_qsl(request.body.decode()))["token"] not in self.grants.access | self.grants.refresh:
            return _error("invalid_token")
        self.grants.revoke()
        return Reply.json({})


def _error(error, status=400):
    return Reply.json({"error": error, "error_description": "Bad Request"}, status)
