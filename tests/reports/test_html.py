import re

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from browser import chromium, prefer
from lab import PYTHON, uninstrumented

MARKUP = "</script><img src=x onerror=document.title=1>{data}"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def open_report(lab, browser):
    lab("report", "-o", "report.html")
    browser.get((lab / "report.html").as_uri())
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    return lambda name: browser.find_element(By.ID, name)


def luminance(colour):
    channels = [int(n) / 255 for n in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear)) + 0.05


def test_the_page_tells_the_ledger_by_keyboard_and_keeps_text_as_text(lab, browser):
    path = lab.write("<b>&amp;.txt", "frozen").name
    lab.freeze(path, version=MARKUP)
    lab.pay()
    lab.run("true", "--label", f"note={MARKUP}")
    lab.run("echo | tee -a *.txt", status=122)
    part = open_report(lab, browser)
    assert browser.title == "runlock report" and not browser.find_elements(
        By.CSS_SELECTOR, "img, b"
    )
    assert (
        MARKUP in part("runs").text and path in part("drift").text and MARKUP in part("cache").text
    )
    assert "2 valid" in part("timeline").text and "1 invalid" in part("timeline").text
    assert "a provider changing a model" in part("guarantees").text
    part("search").send_keys("drift")
    assert part("count").text == "1 of 3 match."
    for _ in range(4):
        if browser.switch_to.active_element.get_attribute("class") != "opener":
            browser.switch_to.active_element.send_keys(Keys.TAB)
    browser.switch_to.active_element.send_keys(Keys.ENTER)
    assert (
        f"the postflight failed (drift {path})" in browser.find_element(By.CLASS_NAME, "story").text
    )


def test_text_has_contrast_in_light_and_dark(frozen, browser):
    frozen.run()
    open_report(frozen, browser)
    grounds = []
    for scheme in ("light", "dark"):
        prefer(browser, scheme)
        ground = browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color")
        grounds.append(luminance(ground))
        for text in browser.find_elements(By.CSS_SELECTOR, "h1, .note, #totals .badge"):
            pair = sorted([grounds[-1], luminance(text.value_of_css_property("color"))])
            assert pair[1] / pair[0] >= 4.5, (scheme, text.text)
    assert grounds[0] > 0.8 > 0.2 > grounds[1]


def test_a_ledger_without_runs_says_so(frozen, browser):
    assert "no runs yet" in open_report(frozen, browser)("timeline").text


@uninstrumented
def test_a_large_ledger_says_what_was_left_out(frozen, browser):
    frozen.sh(PYTHON, "-c", "import runlock\nfor _ in range(5020):\n with runlock.run(): pass")
    part = open_report(frozen, browser)
    assert (
        "Left out: 20 older runs" in part("count").text and "5,020 valid" in part("timeline").text
    )
    part("more").click()
    assert len(browser.find_elements(By.CLASS_NAME, "opener")) == 200
