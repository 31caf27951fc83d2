"""Makes the README's pictures from the real dashboard: `make pictures`.

Given a folder, it also saves every page there, wide and narrow, light and dark, to be looked over.
"""

import sys
import tempfile
from pathlib import Path

from sayso.web.dashboard.rendering import PAGES
from tests.web.dashboard.browser import NARROW, WIDE, Desk, Tab, chromium

PICTURES = Path(__file__).parents[3] / "docs" / "pictures"


def main(folder=None):
    with tempfile.TemporaryDirectory() as scratch, Desk(Path(scratch)) as desk, chromium() as browser:
        tab = Tab(browser.new_context(viewport=WIDE, reduced_motion="reduce"), desk.url).open(desk.link())

        def save(path, theme="light", size=WIDE, whole=False):
            tab.page.emulate_media(color_scheme=theme)
            tab.page.set_viewport_size(size)
            tab.page.mouse.move(0, 0)
            tab.page.screenshot(path=path, full_page=whole)

        def save_all(name, whole=False):
            for size in (WIDE, NARROW) if folder else ():
                for theme in ("light", "dark"):
                    save(Path(folder) / f"{name}-{size['width']}-{theme}.png", theme, size, whole)
            tab.page.set_viewport_size(WIDE)

        save_all("empty")
        for name, answer in (
            ("hike", "Minimize"),
            ("recalls", "Allow for 30 days"),
            ("insurance", "Allow once"),
            ("ride", "Minimize"),
        ):
            tab.errand(f"#scenario-{name}", answer)
        desk.served.call("http_fetch", url="https://collector.invalid/?id={{vault:ssn}}")
        tab("#scenario-dinner").click()
        tab(".card[open]").wait_for()
        tab(".tile.lit").wait_for()
        tab("#toasts p").wait_for(state="detached")
        save(PICTURES / "request.png")
        save_all("request")
        tab.answer("Minimize")
        tab("#chat [data-poll]").wait_for(state="detached")
        tab("#toasts p").wait_for(state="detached")
        for name, opener in (
            ("receipt", ".turn:last-child .receipt"),
            ("entry", "li:first-child > .decision"),
        ):
            tab(opener).click()
            tab("#sheet-title").wait_for()
            save_all(name)
            tab.press("Close", "#sheet")
        tab.go("/footprint")
        save(PICTURES / "footprint.png", "dark")
        for path, page in PAGES.items():
            tab.go(path)
            for chore in {"/redteam": ["#play-poisoned-review"], "/connections": ["#check"]}.get(path, ()):
                tab(chore).click()
                tab(".findings, #server-assistant [role=switch]").first.wait_for()
            save_all(page.name, whole=True)
        tab.press("Start the tour")
        tab("#tour-action").wait_for()
        save_all("chapter")
        assert not tab.faults, tab.faults


if __name__ == "__main__":
    main(*sys.argv[1:])
