"""The app that a user registers with Dropbox."""

SCHEME = "dropbox"
SCOPES = ("account_info.read", "files.metadata.read", "files.content.read", "files.content.write")
PORT = 28417
"""Dropbox redirects only to an address that was registered in full, so the port cannot be picked at random."""
PORT_VARIABLE = "MEMLIB_DROPBOX_PORT"

REGISTRATION = f"""\
1. Open https://www.dropbox.com/developers/apps and choose Create app, Scoped access, Full Dropbox.
2. Under Permissions, tick {", ".join(SCOPES)}, and submit.
3. Under Settings, add the redirect URI http://localhost:{PORT}/ and copy the App key.
4. Run: memlib login dropbox --client-id APP_KEY"""
