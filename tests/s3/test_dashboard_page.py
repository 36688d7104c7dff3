"""The dashboard in headless Chromium. With SCREENSHOTS=folder, it saves what it sees."""

from __future__ import annotations

import base64
import io
import json
import os
import shutil
import tempfile
import time
import unittest
import wave
from collections.abc import Callable
from pathlib import Path
from typing import Any

from s3_rig import Broker, Case, Cluster, wait_until
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys
from test_dashboard import kill, visit

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --no-proxy-server --disable-dev-shm-usage
    --hide-scrollbars""".split()
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

# Script that ran on the dashboard's origin would leave its mark there.
MARK = "localStorage.ran=1"
HTML = f"<p id=loaded>stored</p><script>{MARK}</script><img src=x onerror='{MARK}'>".encode()
SVG = (
    f'<svg xmlns="http://www.w3.org/2000/svg" id="loaded" width="40" height="30" onload="{MARK}">'
    f'<rect width="40" height="30" fill="teal"/><script>{MARK}</script></svg>'
).encode()
NAMES = {
    f"<img src=x onerror={MARK}>": None,
    f'"><svg onload={MARK}>': None,
    f"javascript:{MARK}": None,
    "a  b+c&d=e#f?%41": None,
    "w" * 1024: None,
    "two\nlines": "two\\nlines",
    "\u202egpj.exe": "\\xe2\\x80\\xaegpj.exe",
    os.fsdecode(b"\xff"): "\\xff",
}  # and how each is shown, if not as it is

browser: Any
downloads: Path


def setUpModule() -> None:
    global browser, downloads
    folder = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    downloads = folder / "downloads"
    options: Any = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)
    for flag in *FLAGS, ONLY_LOOPBACK, *as_root, f"--user-data-dir={folder}/profile":
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    browser = webdriver.Chrome(
        options=options, service=Service(shutil.which("chromedriver") or "chromedriver")
    )
    unittest.addModuleCleanup(browser.quit)


def texts(selector: str) -> list[str]:
    """Of the elements that are displayed."""
    script = """return [...document.querySelectorAll(arguments[0])]
        .filter(each => each.checkVisibility()).map(each => each.textContent)"""
    return list(browser.execute_script(script, selector))


def until(condition: Callable[[], object]) -> None:
    """Asks less often than wait_until(), since each question costs three processes a turn."""

    def holds() -> bool:
        held = bool(condition())
        time.sleep(0 if held else 0.08)
        return held

    wait_until(holds)


def click(selector: str, index: int) -> None:
    script = "document.querySelectorAll(arguments[0])[arguments[1]].click()"
    browser.execute_script(script, selector, index)


def wait_for(selector: str, words: str = "") -> None:
    until(lambda: any(words in text for text in texts(selector)))


def press(*keys: str) -> None:
    actions: Any = webdriver.ActionChains
    actions(browser).send_keys(*keys).perform()


def follow_by_keyboard(words: str) -> None:
    for _ in range(20):
        press(Keys.TAB)
        if browser.execute_script("return document.activeElement.textContent").startswith(words):
            return press(Keys.ENTER)
    raise AssertionError(f"the Tab key does not reach {words!r}")


def look(width: int = 1100, scheme: str = "light") -> None:
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


def screenshot(name: str) -> None:
    if folder := os.environ.get("SCREENSHOTS"):
        shot = browser.execute_cdp_cmd("Page.captureScreenshot", {"captureBeyondViewport": True})
        Path(folder, f"{name}.png").write_bytes(base64.b64decode(shot["data"]))


def open_page(broker: Broker, place: str = "") -> None:
    look()
    browser.get("about:blank")
    browser.get_log("browser")
    browser.get(f"http://{':'.join(broker.key)}@{broker.address}/_shoal/#{place}")


class PageCase(Case):
    def assert_fits_a_phone(self, name: str) -> None:
        screenshot(name)
        look(360, "dark")
        screenshot(f"{name}-narrow")
        script = "return document.documentElement.scrollWidth - innerWidth"
        self.assertLessEqual(browser.execute_script(script), 0)
        look()


class Files(PageCase):
    def assert_no_script_ran(self) -> None:
        open_page(self.broker)
        self.assertIsNone(browser.execute_script("return localStorage.ran"))

    def test_hostile_names_stay_text_and_lead_to_their_files(self) -> None:
        for name in NAMES:
            self.cluster.shoal("put", "-", f"/{self.bucket}/{name}/{name}", input=b"abc")
        open_page(self.broker, f"/{self.bucket}")
        wait_for("#entries tr")
        self.assert_fits_a_phone("names")
        shown = [NAMES[name] or name for name in sorted(NAMES, key=os.fsencode)]
        self.assertEqual(texts("#entries bdi:not(.faint)"), shown)
        for index, name in enumerate(shown):
            for row, depth in (index, 1), (0, 2):
                click("#entries a", row)
                until(lambda: texts("#trail a") == ["All files", self.bucket, *[name] * depth])
            self.assertIn("3 bytes", texts("#file dd"))
            click("#trail a", 1)
            until(lambda: len(texts("#trail a")) == 2)
        self.assertEqual(browser.get_log("browser"), [])
        self.assert_no_script_ran()

    def test_the_page_refuses_to_turn_text_into_markup(self) -> None:
        open_page(self.broker)
        script = "try { document.body.innerHTML = '<b>' } catch (error) { return error.name }"
        self.assertEqual(browser.execute_script(script), "TypeError")

    def test_an_svg_is_previewed_and_its_script_never_runs(self) -> None:
        self.cluster.shoal("put", "-", f"/{self.bucket}/drawing.svg", input=SVG)
        self.put("page.png", HTML, ContentType="image/png", Metadata={"note": f"<b>{MARK}"})
        open_page(self.broker, f"/{self.bucket}/drawing.svg")
        width = "return document.getElementById('preview')?.naturalWidth"
        until(lambda: browser.execute_script(width) == 40)
        open_page(self.broker, f"/{self.bucket}/page.png")
        wait_for("#files-note", "cannot be shown")
        self.assertIn(f"<b>{MARK}", texts("#file dd"))
        self.assert_no_script_ran()

    def test_a_stored_page_that_is_opened_by_itself_runs_no_script_on_the_origin(self) -> None:
        open_page(self.broker)
        for key, body, kind in ("a.html", HTML, "text/html"), ("a.svg", SVG, "image/svg+xml"):
            self.put(key, body, ContentType=kind)
            browser.get(f"{self.broker.url}/_shoal/file?path=/{self.bucket}/{key}")
            until(lambda: (downloads / key).exists() and (downloads / key).read_bytes() == body)
            browser.get(
                self.s3.generate_presigned_url("get_object", {"Bucket": self.bucket, "Key": key})
            )
            self.assertTrue(browser.find_elements("id", "loaded"))
        self.assert_no_script_ran()

    def test_a_recording_that_is_opened_by_itself_plays(self) -> None:
        recording = io.BytesIO()
        with wave.open(recording, "wb") as sound:
            sound.setparams((1, 1, 8000, 0, "NONE", ""))
            sound.writeframes(bytes(8000))
        self.put("a.wav", recording.getvalue())
        self.cluster.shoal("bucket", "public", self.bucket)
        browser.get(f"{self.broker.url}/{self.bucket}/a.wav")
        player = "const player = document.querySelector('video, audio'); return player && "
        until(lambda: browser.execute_script(player + "(player.readyState || player.error)"))
        self.assertEqual(browser.execute_script(player + "player.duration"), 1)

    def test_the_keyboard_alone_pages_through_a_directory_and_downloads(self) -> None:
        local, names = self.scratch(), [f"{number:03}.txt" for number in range(205)]
        for name in names:
            (local / name).write_text(name)
        self.cluster.shoal("put", "-r", local, "/a-paged")
        open_page(self.broker)
        follow_by_keyboard("Files")
        wait_for("#entries a", "a-paged")
        follow_by_keyboard("a-paged")
        for button, first in ("", 0), ("Next", 100), ("Next", 200), ("Previous", 100):
            if button:
                follow_by_keyboard(button)
            until(lambda: texts("#entries a") == names[first : first + 100])
            self.assertEqual("Next" in texts("#pages a"), first < 200)
        follow_by_keyboard("101.txt")
        wait_for("#file a", "Download")
        follow_by_keyboard("Download")
        saved = downloads / "101.txt"
        until(lambda: saved.exists() and saved.read_text() == "101.txt")


class Reports(PageCase):
    def test_a_repair_shows_its_progress_and_a_standby_its_lag(self) -> None:
        report = json.loads(visit(self.broker, "status").body)
        report["nodes"][0].update(duty="standby", lag_batches=12, problems=["<b>a disk</b>"])
        report.update(metadata_copies=1, metadata_lag_ms=1500)
        open_page(self.broker)
        for left in 4096, 1024:
            report["repair"].update(volumes=2, bytes=left, bytes_per_s=1024, estimate_ms=left)
            script = "const text = arguments[0]; window.fetch = async () => new Response(text)"
            browser.execute_script(script, json.dumps(report))
            wait_for("#repair", f"2 volumes ({left // 1024}.0 KiB) left")
        position = "return document.getElementById('repair-progress').position"
        self.assertEqual(browser.execute_script(position), 0.75)
        self.assertIn("standby · 12 batches behind", texts("#nodes th")[0])
        self.assertEqual(texts("#nodes .problem"), ["<b>a disk</b>"])
        self.assertIn("1.5 s behind", texts("#totals dd"))


class Health(PageCase):
    @classmethod
    def make_cluster(cls) -> Cluster:
        return Cluster(datanodes=3)

    def test_it_follows_the_loss_of_a_datanode_the_namenode_and_the_broker(self) -> None:
        self.put("file", b"x" * 2048)
        open_page(self.broker)
        wait_for("#health.good")
        until(lambda: texts("#totals dd")[:2] == ["1", "2.0 KiB"])
        until(lambda: texts("#nodes .badge") == ["up"] * 5)
        drawn = "return document.querySelector('#graphs .line').getBBox().width"
        until(lambda: browser.execute_script(drawn) > 0)
        self.assert_fits_a_phone("healthy")
        self.assertEqual(browser.get_log("browser"), [])

        kill(self.cluster, "datanode2")
        wait_for("#health.warning", "datanode2")
        wait_for("#nodes tr:has(.bad)", "datanode2")
        wait_for("#repair", "waiting for nodes")
        self.assert_fits_a_phone("degraded")

        kill(self.cluster, "namenode")
        wait_for("#health.bad", "NameNode")
        until(lambda: texts("#totals dd")[0] == "–")
        screenshot("no-namenode")

        kill(self.cluster, "broker")
        wait_for("#verdict", f"The broker at {self.broker.address} is not answering")
        screenshot("no-broker")

        self.cluster.shoal("up", "--detach", self.cluster.folder)
        wait_for("#health.good")
