"""`python -m tests.dashboard.screenshots FOLDER` pictures every page on the six-week sample, and the README's one."""

import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from memlib import Library
from memlib.clock import Clock
from tests.dashboard.serving import chromium, served
from tests.view.six_weeks import Life


def lived(folder):
    """Live the six weeks, and leave notes waiting that add, replace and close a line."""
    life = Life(Library.init(folder, name="marta").location)
    for _ in life.live():
        pass
    life.clock.sleep(8 * 3600)
    library = life.library
    library.file("Emil", title="Swimming", writer="phone", long="[stated] swimming_club: **SC Delphin**, on Mondays")
    library.correct("hourly_rate", "110 EUR", subject="Nordwind")
    library.end(library.subjects().overdue[-1].ref)
    return life


def main(target, scratch):
    os.environ |= {"MEMLIB_HOME": str(scratch / "home"), "HOME": str(scratch)}
    life = lived(scratch / "marta")
    plain = "home questions state facts record note waiting diff passes connect told health library nowhere"
    pages = {name: {} for name in plain.split()} | {
        "file": {"name": "02"},
        "accounting": {"id": life.library.passes()[-1].pass_id},
        "search": {"q": "allergy"},
        "fact": {"key": "hourly_rate", "subject": "Nordwind"},
        "subject": {"name": "Emil"},
    }
    with patch.object(Clock, "now", life.clock.now), served(life.library) as client, chromium(scratch) as browser:
        for width, scheme in ((width, scheme) for width in (1100, 360) for scheme in ("light", "dark")):
            page = browser.new_page(viewport={"width": width, "height": 860}, color_scheme=scheme)
            for name, query in pages.items():
                page.goto(f"http://{client.host}{client.address(name, **query)}")
                if (name, width, scheme) == ("home", 1100, "light"):
                    top = {"x": 0, "y": 0, "width": width, "height": width}
                    page.screenshot(path=target / "dashboard.png", full_page=True, clip=top)
                if name == "subject":
                    page.locator("#record + ul summary").first.click()
                page.screenshot(path=target / f"{name}-{width}-{scheme}.png", full_page=True)
            page.get_by_role("button", name="Forget…").click()
            page.get_by_text("This cannot be undone").wait_for()
            page.screenshot(path=target / f"forgetting-{width}-{scheme}.png", full_page=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
