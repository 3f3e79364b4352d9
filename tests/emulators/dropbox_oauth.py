"""Dropbox's OAuth endpoints, for one registered app and a user who says yes at once."""

import base64
import hashlib
import secrets
from urllib.parse import parse_qsl, urlencode

from tests.emulators.server import Reply

APP_KEY = "emulatedappkey1"
SCOPES = ("account_info.read", "files.metadata.read", "files.content.read", "files.content.write")


class OAuth:
    def __init__(self, grants):
        self.grants = grants
        self.redirect_uri = None
        self.permissions = set(SCOPES)
        """What is ticked in the App Console."""
        self.consents = True
        self.refreshes = 0
        self.scopes = {}
        """What each token from a flow is good for."""
        self._codes = {}

    def answer(self, request):
        if (request.method, request.path) == ("GET", "/oauth2/authorize"):
            return self._authorize(request.query)
        assert (request.method, request.path) == ("POST", "/oauth2/token")
        form = dict(parse_qsl(request.body.decode()))
        if form["client_id"] != APP_KEY:
            return Reply.json({"error": "invalid_client"}, 400)
        return {"authorization_code": self._redeem, "refresh_token": self._refresh}[form["grant_type"]](form)

    def _authorize(self, query):
        """Without a redirect URI, the page is the code to paste."""
        assert (query["response_type"], query["code_challenge_method"]) == ("code", "S256")
        redirect = query.get("redirect_uri")
        if query["client_id"] != APP_KEY or redirect not in (None, self.redirect_uri):
            return Reply(400, b"Invalid client_id or redirect_uri")
        if not self.consents or not self.permissions.issuperset(query["scope"].split()):
            answer = {"error": "invalid_scope" if self.consents else "access_denied"}
        else:
            answer = {"code": secrets.token_urlsafe(32)}
            self._codes[answer["code"]] = query
            self.grants.issued.append(answer["code"])
        if redirect:
            return Reply(302, headers={"Location": f"{redirect}?{urlencode(answer | {'state': query['state']})}"})
        return Reply(200, answer.get("code", "").encode())

    def _redeem(self, form):
        asked = self._codes.pop(form["code"], None)
        assert 43 <= len(form["code_verifier"]) <= 128
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        proof = challenge.decode(), form.get("redirect_uri")
        if not asked or (asked["code_challenge"], asked.get("redirect_uri")) != proof:
            return _invalid_grant(form["code"])
        grant = self._access(asked["scope"].split()) | {"scope": asked["scope"], "uid": "1", "account_id": "dbid:A"}
        if asked.get("token_access_type") == "offline":
            grant["refresh_token"] = self.grants.issue("refresh")
            self.scopes[grant["refresh_token"]] = asked["scope"].split()
        return Reply.json(grant)

    def _refresh(self, form):
        token = form["refresh_token"]
        if token not in self.grants.refresh:
            return _invalid_grant(token)
        self.refreshes += 1
        return Reply.json(self._access(self.scopes.get(token, SCOPES)))

    def _access(self, scopes):
        token = self.grants.issue("access")
        self.scopes[token] = scopes
        return {"access_token": token, "token_type": "bearer", "expires_in": 14400}


def _invalid_grant(secret):
    """The secret is echoed, to catch a client that passes a reply's text on."""
    return Reply.json({"error": "invalid_grant", "error_description": f"{secret} is not valid"}, 400)
