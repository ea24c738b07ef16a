"""Opens a page in headless Chromium, with no network, and says what is wrong with it."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import sync_playwright
from workspace import needs

DESKTOP, PHONE = 1280, 375
CHROMIUM = os.environ.get("XSTAB_TESTS_CHROMIUM") or shutil.which("chromium")
FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]

needs_browser = needs(CHROMIUM, "Chromium")

FAULTS = """() => {
    const all = [...document.querySelectorAll("*")], root = document.documentElement;
    const excess = root.scrollWidth - root.clientWidth;
    const OWN = ["row-data", "row-lookup"];
    const dead = link => !document.getElementById(decodeURIComponent(link.hash.slice(1)));
    return [
        ...[...document.scripts].filter(s => !OWN.includes(s.id))
            .map(s => `script: ${s.outerHTML.slice(0, 80)}`),
        ...all.flatMap(e => e.getAttributeNames()).filter(name => name.startsWith("on"))
            .map(name => `script: an ${name} attribute`),
        ...[...document.images].filter(i => !i.naturalWidth).map(i => `broken image: ${i.alt}`),
        ...[...document.querySelectorAll("a[href^='#']")].filter(a => a.hash && dead(a))
            .map(a => `dead link: ${a.hash}`),
        ...(excess > 0 ? [`sideways scrolling: ${excess} pixels`] : []),
    ];
}"""


@dataclass(frozen=True)
class Visit:
    problems: list[str]
    text: str  # as a reader sees it, with that of any frames
    images: int


def visit(path, width=DESKTOP, screenshot=None, use=None):
    """Open the file with every <details> unfolded. `screenshot` is a PNG to write.

    `use` is called with the innermost frame, to work in the page before it is read.
    """
    address, found = Path(path).resolve().as_uri(), []

    def on_request(route):
        if route.request.url == address:
            route.continue_()
        else:
            found.append(f"request: {route.request.url}")
            route.abort()

    def on_console(message):
        if message.type == "error":
            found.append(f"console: {message.text}")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        page.route("**/*", on_request)
        page.on("console", on_console)
        page.on("pageerror", lambda error: found.append(f"console: {error.message}"))
        page.goto(address)
        if use:
            use(page.frames[-1])
        texts, images = [], 0
        for frame in page.frames:
            frame.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            found += frame.evaluate(FAULTS)
            texts.append(frame.evaluate("document.body.innerText"))
            images += frame.evaluate("document.images.length")
        if screenshot:
            page.screenshot(path=screenshot, full_page=True)
        browser.close()
    return Visit(found, "\n".join(texts), images)


def problems(path, width=DESKTOP):
    """Requests, console errors, stray scripts, broken images, dead links and sideways scrolls."""
    return visit(path, width).problems
