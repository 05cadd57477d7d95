"""Headless Chromium, kept off the network."""

import contextlib
import os
import tempfile

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = """headless disable-gpu disable-quic no-first-run disable-background-networking
disable-component-update disable-sync disable-dev-shm-usage window-size=1280,1100"""


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Its sandbox refuses to start as root.
        for flag in [
            *FLAGS.split(),
            f"user-data-dir={profile}",
            *["no-sandbox"] * (os.getuid() == 0),
        ]:
            options.add_argument("--" + flag)
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as browser:
            yield browser


def prefer(browser, scheme):
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


@contextlib.contextmanager
def phone(browser, width=360):
    screen = {"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    try:
        yield
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def open_page(browser, path, view=""):
    """Opens a page that must ask for nothing else. Returns a way to find its parts by their ids."""
    browser.get("about:blank")
    browser.get(path.as_uri() + view)
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    return lambda name: browser.find_element("id", name)


def open_report(lab, browser, view="", *options):
    lab("report", "-o", "report.html", *options)
    return open_page(browser, lab / "report.html", view)
