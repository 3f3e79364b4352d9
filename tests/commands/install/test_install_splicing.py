"""Adding an entry to settings and removing it again gives back the same text, however that was written."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlib.commands.install.settings import JsonSettings, with_toml_server, without_toml_server

GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", "\n    ", ' // a, "b" }\n', "/* ] , */", "/*\n*/ "])


@st.composite
def listed(draw, brackets, members):
    members = [draw(GAPS) + member + draw(GAPS) for member in members if draw(st.booleans())]
    trailing = "," if members and draw(st.booleans()) else ""
    return brackets[0] + ",".join(members) + trailing + draw(GAPS) + brackets[1]


@st.composite
def settings_texts(draw):
    stop = draw(listed("[]", ['"//,]"', "{}"]))
    hooks = draw(listed("{}", [f'"Stop"{draw(GAPS)}:{stop}', '"z": 1e3']))
    return draw(GAPS) + draw(listed("{}", ['"a\\"": null', f'"hooks": {hooks}', '"b": [1,]'])) + draw(GAPS)


@given(settings_texts() | st.sampled_from(["", "\n", " \r\n"]))
def test_json_comes_back_as_it_was(before):
    origins = {}
    adding = JsonSettings(before, origins, comments=True)
    others = adding.get(("hooks", "Stop")) or []
    adding.append(("hooks", "Stop"), {"command": "ours"})
    adding.set(("servers", "memlib"), {"args": ["x"]})
    removing = JsonSettings(adding.text, json.loads(json.dumps(origins)), comments=True)
    assert removing.get(("hooks", "Stop")) == [*others, {"command": "ours"}]
    removing.remove(("hooks", "Stop", len(others)))
    removing.remove(("servers", "memlib"))
    assert removing.text == before


def test_removing_a_member_after_a_comment_does_not_comment_out_the_rest():
    settings = JsonSettings('{"a": 1, // mine\n"memlib": 2, "b": 3}', {}, comments=True)
    settings.remove(("memlib",))
    assert settings.get(()) == {"a": 1, "b": 3} and "// mine" in settings.text


@pytest.mark.parametrize(
    "before",
    [
        "",
        "\n",
        "# only a comment",
        "a = nan\n\n\n",
        "[mcp_servers]\r\n",
        'mcp_servers.other.command = "x"\n[z]\n',
        "[mcp_servers.a]\n[[list]]\n[mcp_servers.b]\n[[list]]\n",
        "mcp_servers = {}\n",
        'mcp_servers = { other = { command = "x" } }\n',
    ],
)
def test_toml_comes_back_as_it_was(before):
    entry = {"command": "C:\\it's\\python", "args": ["-P", 'a "b"']}
    installed = with_toml_server(with_toml_server(before, entry | {"command": "old"}), entry)
    assert tomllib.loads(installed)["mcp_servers"]["memlib"] == entry
    assert without_toml_server(installed) == before


def test_a_toml_entry_that_the_user_extended_goes_whole_and_their_comments_stay():
    installed = with_toml_server("a = 1\n", {"command": "x"})
    extended = installed + "enabled = false\n[mcp_servers.memlib.env]\nA = 'b'\n\n# about z\n[z]\nb = 2\n"
    removed = without_toml_server(extended)
    assert tomllib.loads(removed) == {"a": 1, "z": {"b": 2}} and "# about z\n[z]" in removed
