"""An assistant edits a pass through the tools, with no model configured."""

import os
import re
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.assistants.test_mcp_tools import anyio_backend, call  # noqa: F401
from tests.commands.editor.conftest import STATE
from tests.support import note, text, tree

pytestmark = pytest.mark.anyio


def base_of(sheet):
    return re.search(r"base (\S+)", sheet)[1]


async def test_a_whole_judged_pass_through_a_server_process(library, memory):
    for item in [*STATE, "Seeds: sown"]:
        library.file("garden" if "Seeds" in item else "kitchen", short=item)
    server = StdioServerParameters(command=sys.executable, args=["-m", "memlib", "mcp"], env=dict(os.environ))
    async with Client(server) as client:

        async def ask(tool, fails=False, **arguments):
            result = await client.call_tool(f"memory_{tool}", arguments)
            assert result.is_error == fails, result.content[0].text
            return result.content[0].text

        assert "- kitchen: items 5" in await ask("plan")
        before, base = tree(memory), base_of(await ask("plan", subject="Kitchen"))
        merge = "write s1 s2: Ordered 40 boxes of tiles and 12 bags of grout"
        assert STATE[4] in await ask("rewrite", fails=True, base=base, steps=[merge, "keep s3 s4"])
        await ask("rewrite", base=base, steps=f"{merge}\nkeep s3 s4\npromote s5")
        await ask("rewrite", base=base_of(await ask("plan", subject="garden")), steps=["drop s1: they came up"])
        assert "needs a second reader" in await ask("absorb") and tree(memory) == before
        assert "Result: gone\n> - Seeds: sown" in await ask("plan", packet=True)
        done = await ask("absorb", reader="a fresh assistant", reject=["garden: nothing says that they came up"])

    assert "Addenda absorbed: 6" in done and "Rewrite of garden: rejected" in done
    state = text(memory / "02-short-term.md")
    assert "Ordered 40 boxes of tiles and 12 bags" in state and "Seeds: sown" in state and STATE[4] not in state
    [manifest] = memory.glob("absorbed/pass-*")
    assert "read by a fresh assistant, rejected\n  - nothing says that they came up" in text(manifest)


async def test_dropping_most_of_a_subject_takes_the_users_word(library):
    library.file("kitchen", short=STATE)
    rewrite = {"base": base_of(await call("plan", subject="kitchen")), "steps": ["drop s1 s2 s3 s4 s5: as told"]}
    assert "ask the user" in await call("rewrite", fails=True, **rewrite)
    await call("rewrite", user_agreed=True, **rewrite)
    assert (await call("absorb")).count("Left state") == 5


async def test_a_rewrite_whose_subject_has_changed_is_refused_once(library, memory):
    library.file("kitchen", short=STATE[0])
    rewrite = {"base": base_of(await call("plan", subject="kitchen")), "steps": ["promote s1"]}
    await call("rewrite", **rewrite)
    library.file("kitchen", short=STATE[1])
    assert "base that has changed" in await call("rewrite", fails=True, **rewrite)
    assert "base that has changed" in await call("absorb", fails=True)
    assert "Addenda absorbed: 2" in await call("absorb") and STATE[0] in text(memory / "02-short-term.md")


async def test_the_context_offers_a_tidy_of_a_large_subject_which_comes_in_pages(library, memory):
    jobs = [f"Open: job {number} of the many that the house still needs" for number in range(100)]
    (memory / "mem-2020-03-01T0900Z.md").write_bytes(note("house", short=jobs))
    library.file("garden", short="Seeds: sown")
    library.absorb()
    assert "“house” is due for a tidy" in await call("context")
    first, second = [await call("plan", subject="house", page=page) for page in (1, 2)]
    assert all((first + second).count(job + "\n") == 1 for job in jobs)
    last, *others = re.findall(r"^keep (s\d+) \(", second, re.MULTILINE)[::-1]
    await call("rewrite", base=base_of(second), steps=[f"keep {' '.join(others)}", f"drop {last}: done"])
    assert "job 99 " in await call("absorb") and text(memory / "02-short-term.md").count("Open: job") == 99
    assert "tidy" not in await call("context")


async def test_dropping_a_few_items_on_every_page_takes_the_users_word_too(library):
    library.file("house", short=[f"Open: job {number} {'and so forth ' * 200}" for number in range(4)])
    first, second = [base_of(await call("plan", subject="house", page=page)) for page in (1, 2)]
    await call("rewrite", base=first, steps=["drop s1 s2: as told"])
    assert "ask the user" in await call("rewrite", fails=True, base=second, steps=["drop s3 s4: as told"])


async def test_neither_a_remark_nor_a_pasted_sheet_rewords_an_item(library):
    library.file("kitchen", short=["Shelves:\n- oak", "Quote is due"], drop="heard back")
    page = library.sheet("kitchen")
    for steps in ([page.text], ["keep s1", "keep s2: quote is due still"]):
        await call("rewrite", base=page.base, steps=steps)
        assert not library.absorb_rewrites(dry_run=True).judgements
