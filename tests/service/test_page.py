"""The page's jobs, end to end in headless Chromium, with a file as the microphone."""

import base64
import os
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from earwitness.service.paragraphs import Paragraph
from earwitness.service.store import Store
from earwitness.transcripts.timed import Word

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
MARKED = "name => [...CSS.highlights.get(name)].map(String)"
expect.set_options(timeout=20_000)


def look(page, name):
    """SCREENSHOTS=folder keeps a picture of each state."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


@pytest.fixture(scope="module")
def browser(clips, joined):
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={joined(clips[:2], 1.2)}%noloop",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser):
    """Open a tab. It may ask only its own server for anything, and no script may fail."""
    context, faults = browser.new_context(viewport={"width": 1100, "height": 680}), []

    def call(server, place=""):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda request: request.url.startswith((server.url, "data:")) or faults.append(request.url),
        )
        page.goto(server.url + place)
        return page

    yield call
    context.close()
    assert not faults


def test_a_dropped_file_is_heard_corrected_and_downloaded(server, visit, clips, joined):
    page, talk = visit(server), joined(clips[:5] + clips[20:25] + clips[5:8])
    look(page, "welcome")
    files = """data => {
        const dragged = new DataTransfer();
        dragged.items.add(new File([Uint8Array.fromBase64(data)], "<i>talk<i>.wav"));
        return dragged;
    }"""
    page.dispatch_event(
        "#welcome",
        "drop",
        {"dataTransfer": page.evaluate_handle(files, base64.b64encode(talk.read_bytes()).decode())},
    )
    boxes = page.get_by_role("textbox", name="Paragraph")
    expect(boxes).to_have_count(3)
    expect(page.locator("#title")).to_have_text("<i>talk<i>.wav")
    job = f"v1/jobs/{page.url.partition('#')[2]}"
    word = server.get(f"{job}/paragraphs").json()[1]["words"][3]
    place = page.evaluate(
        "(p => p.range(p.placed()[3]).getBoundingClientRect())(transcript.children[1].paragraph)"
    )
    page.evaluate("audio.playbackRate = 0.1")
    page.mouse.click(place["x"] + place["width"] / 2, place["y"] + place["height"] / 2)
    page.wait_for_function("() => CSS.highlights.get('playing').size")
    assert page.evaluate(MARKED, "playing") == [word["text"]] and not page.evaluate("audio.paused")
    assert page.evaluate("audio.currentTime") == pytest.approx(word["start"], abs=0.15)
    look(page, "playing")
    page.keyboard.press("Escape")
    assert page.evaluate("audio.paused")

    page.locator("#audio").focus()  # from here on, by keyboard alone
    while page.evaluate("document.activeElement.className") != "speaker named":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    look(page, "naming")
    page.keyboard.type("<b>Ada</b>\n")
    expect(page.locator(".speaker")).to_have_text(["<b>Ada</b>", "Speaker 2", "<b>Ada</b>"])
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.type("Well, <script> ")
    with page.expect_download() as download:
        page.get_by_role("link", name="Text").press("Enter")
    assert (
        Path(download.value.path())
        .read_text()
        .startswith(f"<b>Ada</b>: Well, <script> {clips[0].text.lower()[:9]}")
    )
    page.reload()
    expect(boxes.first).to_contain_text("Well, <script> ")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#welcome")).to_be_visible()
    assert server.get(job).status_code == 404
    page.locator("#files").set_input_files(
        {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"words" * 99}
    )
    expect(page.get_by_role("alert")).to_contain_text("notes.txt: unreadable audio")
    look(page, "refused")


def test_a_second_tab_cannot_overwrite_an_edit_and_a_lost_link_loses_none(server, visit, clips):
    server.until(job := server.submit(clips[0].audio))
    first, second = (visit(server, f"#{job[-24:]}") for _ in "12")
    for page in (first, second):
        expect(page.get_by_role("textbox", name="Paragraph")).to_be_visible()
    second.route("**/v1/**", lambda route: route.abort())
    second.get_by_role("textbox").fill("from the second tab")
    expect(second.locator("#saved")).to_contain_text("Not saved")
    first.get_by_role("textbox").fill("from the first tab")
    expect(first.locator("#saved")).to_have_text("Saved")
    second.unroute("**/v1/**")
    expect(second.locator("blockquote")).to_have_text("from the first tab")
    look(second, "conflict")
    assert "first tab" in server.get(f"{job}/result?format=txt").text
    second.get_by_role("button", name="Keep mine").click()
    expect(first.get_by_role("textbox")).to_have_text("from the second tab")


def test_recording_and_dictating(start, visit, clips, tmp_path):
    said = [clip.text.lower().rstrip(".").split() for clip in clips[:2]]
    (table := tmp_path / "commands.txt").write_text(f"{said[0][-1]} = \\n\n{said[1][-1]} = ?\n")
    page = visit(start("--commands", table))
    page.get_by_role("button", name="Dictate").click()
    wanted = [re.compile(rf"^[A-Z].* {said[0][-2]}$"), re.compile(rf"^[A-Z].* {said[1][-2]}\?$")]
    expect(page.locator("section p")).to_have_text(wanted)
    look(page, "dictating")
    page.get_by_role("button", name="Stop dictating").click()
    expect(page.locator("#audio")).to_be_visible()
    expect(page.locator("section p[contenteditable=plaintext-only]")).to_have_text(wanted)
    page.get_by_role("button", name="Record").click()
    expect(page.get_by_role("button", name="Stop", exact=True)).to_be_visible()
    page.wait_for_timeout(3500)
    page.get_by_role("button", name="Stop", exact=True).click()
    page.get_by_role("link", name=re.compile("Recording.* ·")).click()
    expect(page.locator("section p").first).to_contain_text(" ".join(said[0][2:]))


def test_an_hour_right_to_left_text_and_a_phone_behind_a_token(start, visit, tmp_path):
    texts = [
        "a synthetic line of words that goes on and on".split() * 5,
        "مرحبا بكم في هذا الاختبار، وشكرا لكم.".split() * 7,
    ]
    paragraphs = [
        Paragraph.of(
            [
                Word(t, 18 * n + 0.3 * i, 18 * n + 0.3 * i + 0.2, ("Ada", "ليلى")[n % 2], 0.2 + i % 9 / 2)
                for i, t in enumerate(texts[n % 2])
            ]
        )
        for n in range(200)
    ]
    with closing(Store(tmp_path / "served")) as store:
        store.add("hour", "مقابلة.m4a", "running", 3600, None, None, "synthetic")
        store.update("hour", paragraphs, state="done")
    page = visit(start(token="a token for the tests"))
    look(page, "token")
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_label("Token").fill("a token for the tests")
    page.keyboard.press("Enter")
    expect(link := page.get_by_role("link", name="مقابلة")).to_be_visible()
    look(page, "phone-list")
    link.click()
    expect(boxes := page.locator("section p")).to_have_count(200)
    page.wait_for_function("() => CSS.highlights.get('doubt').size")
    assert 0 < len(page.evaluate(MARKED, "doubt")) < 100  # of a thousand
    assert boxes.nth(1).evaluate("p => getComputedStyle(p).direction") == "rtl" and "token" not in page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    look(page, "phone")
    boxes.last.fill("نهاية")
    expect(page.locator("#saved")).to_have_text("Saved")
