"""The answers that the SDK's OAuth handlers ask for: about clients, codes and tokens.

They look into a small local file, and do so without a thread, so that busy tools never hold up a sign-in.
"""

from collections.abc import Callable
from contextlib import suppress

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    TokenError,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

from memlib.assistants.mcp.remote.clients import Clients
from memlib.assistants.mcp.remote.consent import Consent
from memlib.assistants.mcp.remote.grants import SECONDS, Grant, Grants, Kind, Reused, Token
from memlib.assistants.mcp.remote.settings import OFFLINE, READ, WRITE, Settings
from memlib.errors import MemlibError


class Code(AuthorizationCode):
    """An authorization code, with its grant."""

    grant: Grant


class Refresh(RefreshToken):
    """A refresh token, with its grant."""

    grant: Grant


class Access(AccessToken):
    """An access token, with its grant."""

    grant: Grant


class Provider(OAuthAuthorizationServerProvider[Code, Refresh, Access]):
    """The authorization server of one address and library. The SDK checks that a token is the asking client's."""

    def __init__(self, settings: Settings, grants: Grants, log: Callable[[str], None]) -> None:
        self._settings, self._grants, self._log = settings, grants, log
        self.clients = Clients(settings, grants)
        self.consent = Consent(settings, grants, log)

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        return self.clients.find(client_id)

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        self.clients.register(client_info)

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        address = self._settings.address
        if params.resource and not address.is_resource(params.resource):
            raise AuthorizeError("invalid_target", f"The only resource here is {address.resource}")
        return self.consent.link(client, params)

    async def load_authorization_code(self, client: OAuthClientInformationFull, authorization_code: str) -> Code | None:
        if not (found := self._find("code", authorization_code)):
            return None
        request = AuthorizationParams.model_validate_json(found.detail)
        return Code(
            code=authorization_code,
            grant=found.grant,
            client_id=found.grant.client_id,
            scopes=found.grant.scope.split(),
            expires_at=found.expires,
            code_challenge=request.code_challenge,
            redirect_uri=request.redirect_uri,
            redirect_uri_provided_explicitly=request.redirect_uri_provided_explicitly,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: Code
    ) -> OAuthToken:
        return self._exchange(authorization_code.code, authorization_code.grant, authorization_code.scopes)

    async def load_refresh_token(self, client: OAuthClientInformationFull, refresh_token: str) -> Refresh | None:
        if not (found := self._find("refresh", refresh_token)):
            return None
        scopes = [*found.grant.scope.split(), OFFLINE]
        return Refresh(token=refresh_token, grant=found.grant, client_id=found.grant.client_id, scopes=scopes)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: Refresh, scopes: list[str]
    ) -> OAuthToken:
        return self._exchange(refresh_token.token, refresh_token.grant, scopes)

    async def load_access_token(self, token: str) -> Access | None:
        if not (found := self._find("access", token)):
            return None
        return Access(token=token, grant=found.grant, client_id=found.grant.client_id, scopes=found.detail.split())

    async def verify_token(self, token: str) -> Access | None:
        """Check the token of an MCP request, and note the use of its grant."""
        if access := await self.load_access_token(token):
            with suppress(MemlibError):  # A full disk must not stop reading.
                self._grants.note_use(access.grant)
        return access

    async def revoke_token(self, token: Access | Refresh) -> None:
        self._grants.revoke(token.grant.id)
        self._log(f"Grant {token.grant.id} was given up by its client.")

    def _find(self, kind: Kind, secret: str) -> Token | None:
        """Look up a token that has not expired, and whose audience is this address with this library."""
        found = self._grants.find(kind, secret)
        here = self._settings.address.resource, self._settings.library
        return found if found and (found.grant.resource, found.grant.library) == here else None

    def _exchange(self, secret: str, grant: Grant, scopes: list[str]) -> OAuthToken:
        """Spend a code or refresh token. The SDK has checked that the scopes are among the grant's."""
        scope = f"{READ} {WRITE}" if WRITE in scopes else READ
        try:
            tokens = self._grants.exchange(secret, grant, scope)
        except Reused as error:
            self._log(str(error))
            tokens = None
        if not tokens:
            raise TokenError("invalid_grant", "It was used before, or has been revoked. Sign in again.")
        access, refresh = tokens
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=SECONDS["access"], scope=scope)
