"""The page of --html in Chromium, on recordings whose numbers are known."""
import json
import re
import time
import urllib.parse
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

from browser import Browser
from harness import TESTJIT, Process, jitsnoop, json_lines, wait_until
from sample_files import INLINED, START, Call, SampleFile, Thread
from serving import Server

CONTAINER = "0123456789ab" + "c" * 52
MAIN = Thread("shop", "main", None, None, 100, 100)
WORKERS = [Thread("shop", f"worker-{n}", None, None, 100, 100 + n) for n in (1, 2)]
CRON = Thread("cron", "cron", "/docker/" + CONTAINER, CONTAINER, 200, 200, "cron-28", "jobs")
HOT_PARSE, COLD_PARSE = (Call(f"JS:{mark}parse /app/a.js:1:2", "parse", tier, runtime="v8")
                         for mark, tier in [("*", "turbofan"), ("~", "interpreter")])
PARSE = HOT_PARSE.name
HASH = Call("hash", tier="turbofan", flags=INLINED)


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    chromium.console()
    yield chromium
    assert chromium.console() == []


def record_shop(start=START):
    """1,000 samples of 10 ms in 100 s. `parse` runs in the first half, and then `render`."""
    file = SampleFile()
    for second in range(100):
        when, worker = start + second + 0.5, WORKERS[second % 2]
        file.add(when, ["main", "walk", "walk", "walk"], 2, MAIN)
        file.add(when, ["main", "tidy", HASH], 1, CRON)
        if second < 50:
            file.add(when, ["main", "serve", HOT_PARSE], 3, worker)
            file.add(when, ["main", "serve", COLD_PARSE], 1, worker)
            file.add(when, ["main", "serve", HOT_PARSE, HASH], 3, worker)
        else:
            file.add(when, ["main", "serve", "render"], 6, worker)
            file.add(when, ["main", "serve"], 1, worker)
    file.write()


def show(browser, *options, fragment=""):
    jitsnoop("report", "--html", "page.html", *options)
    browser.open("page.html", fragment)


@pytest.fixture
def shop(browser):
    record_shop()
    show(browser)
    return browser


def shares(browser, depth):
    """Percent of the graph's width, by name, in one row."""
    return {box["name"]: round(100 * box["share"], 1) for box in browser.boxes()
            if box["depth"] == depth}


def state(browser):
    return dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(browser.driver.current_url).fragment))


def assert_table_is_reports(browser, *options):
    listed = json_lines(jitsnoop("report", "--json", *options).stdout)
    whole = sum(row["self_ns"] for row in listed)
    assert [(row[5], row[0], row[2]) for row in browser.rows()] == [
        (row["name"], f"{row['self_ns'] / whole:.2%}", f"{row['total_ns'] / whole:.2%}")
        for row in listed]


def test_frames_have_their_shares_tiers_and_details(shop):
    assert shop.text("#summary") == (
        "1,000 samples, 10.00 s of CPU, 2026-12-26 15:00:00 to 15:01:39 UTC+02:00")
    assert shares(shop, 2) == {"serve": 70, "walk": 20, "tidy": 10}
    assert shares(shop, 3) == {PARSE: 35, "render": 30, "walk": 20, "hash": 10}
    assert shop.box(PARSE)["label"] == "parse a.js:1"
    assert shop.tooltip(PARSE) == [PARSE, "Total 35.00%, 3.50 s", "Self 20.00%, 2.00 s",
                                   "350 samples", "turbofan 85.7%\u2003interpreter 14.3%"]
    assert shop.tooltip("hash")[-1] == "turbofan\u2003inlined"
    assert shop.text("#legend").split("\n") == ["turbofan", "interpreter", "native",
                                                "inlined (paler)"]
    compiled, inlined, native = (shop.box(name)["colour"] for name in (PARSE, "hash", "render"))
    assert max(compiled) == compiled[1] and max(native) == native[0]
    assert max(inlined) == inlined[1] and sum(inlined) > sum(compiled)
    assert shop.requests() == [Path("page.html").resolve().as_uri()]


def test_zoom_is_in_the_address(shop):
    shop.zoom("serve")
    assert shares(shop, 3) == {PARSE: 50, "render": 42.9}
    shop.zoom(PARSE)
    assert shares(shop, 4) == {"hash": 42.9}
    assert shop.text("#details").startswith("Total 35.00%, 3.50 s")
    shop.driver.refresh()
    assert shares(shop, 4) == {"hash": 42.9}
    shop.driver.back()
    wait_until(lambda: shares(shop, 3) == {PARSE: 50, "render": 42.9})
    shop.driver.forward()
    wait_until(lambda: shares(shop, 3) == {PARSE: 100})
    shop.click("#reset-zoom")
    assert shares(shop, 2)["serve"] == 70 and state(shop) == {}


def test_search_counts_a_stack_once(shop):
    for pattern, found in [("WALK", "Matched 20.00%, 2.00 s"),
                           ("/parse|hash/", "Matched 45.00%, 4.50 s"),
                           ("JS:~", "Matched 5.00%, 500 ms"),
                           (f'"{COLD_PARSE.name}"', "Matched 35.00%, 3.50 s"),
                           ("/(/", "Not a regular expression"), ("zebra", "No match"),
                           ("render", "Matched 30.00%, 3.00 s")]:
        shop.find("#search").send_keys(Keys.CONTROL, "a", Keys.NULL, pattern)
        assert shop.text("#matched") == found
    shop.driver.refresh()
    assert shop.text("#matched") == "Matched 30.00%, 3.00 s"
    assert [box["name"] for box in shop.boxes()
            if min(box["colour"][0], box["colour"][2]) > box["colour"][1] + 50] == ["render"]


def test_reversed_view(shop):
    shop.click("[value=reversed]")
    assert shares(shop, 1) == {"render": 30, "hash": 25, PARSE: 20, "walk": 20, "serve": 5}
    shop.zoom("hash")
    shop.driver.refresh()
    assert shares(shop, 2) == {PARSE: 60, "tidy": 40}
    assert shop.tooltip("tidy")[1:3] == ["Total 10.00%, 1.00 s", "100 samples"]


def test_table_agrees_with_report(shop):
    shop.click("[value=table]")
    assert_table_is_reports(shop)
    assert shop.rows()[2] == ["20.00%", "2.00 s", "35.00%", "3.50 s", "turbofan", PARSE]
    shop.click("th:nth-child(3) button")
    assert [row[5] for row in shop.rows()[:3]] == ["main", "serve", PARSE]
    shop.press(Keys.ENTER)
    shop.driver.refresh()
    assert [row[5] for row in shop.rows()[:2]] == ["tidy", "walk"]
    shop.click("tbody tr:nth-child(2) a")
    shop.wait_for("#matched", "Matched 20.00%")
    assert shop.find("#graph").is_displayed()


def test_filters_agree_with_report(shop):
    shop.click("[value=table]")
    assert shop.choices("#process") == ["All processes", "shop 100 (90.00%)", "cron 200 (10.00%)"]
    assert shop.choices("#thread") == ["All threads", "worker-* (70.00%)", "worker-1 (35.00%)",
                                       "worker-2 (35.00%)", "main (20.00%)", "cron (10.00%)"]
    for menu, value, option in [("thread", "worker-*", "--thread"),
                                ("thread", "worker-2", "--thread"), ("process", "100", "-p"),
                                ("container", CONTAINER, "--container"),
                                ("pod", "cron-28", "--pod"), ("namespace", "jobs", "--namespace")]:
        shop.choose(f"#{menu}", value)
        assert_table_is_reports(shop, option, value)
    shop.driver.refresh()
    assert shop.text("#summary").startswith("100 samples")
    assert shop.choices("#thread") == ["All threads", "cron (100.00%)"]


def test_threads_of_one_name_are_told_apart(browser):
    SampleFile().add(START, ["a"], 3, Thread(tid=7)).add(START, ["b"], 1, Thread(tid=8)).write()
    show(browser)
    browser.choose("#thread", "main 8")
    assert shares(browser, 1) == {"b": 100} and not browser.find("#container").is_displayed()


def test_a_window_is_dragged_and_compared(shop):
    shop.drag(0.595, 0.405)
    assert state(shop) == {"window": f"{START + 40}000-{START + 60}000"}
    assert shop.text("#window") == "Window 2026-12-26 15:00:40 to 15:01:00"
    shop.click("[value=table]")
    shop.driver.refresh()
    assert_table_is_reports(shop, "--since", f"@{START + 40}", "--until", f"@{START + 60}")
    shop.click("#use-as-baseline")
    shop.drag(0.805, 0.895)
    assert shop.rows()[0][:3] + shop.rows()[0][-1:] == ["+30.00%", "30.00%", "60.00%", "render"]
    shop.click("#clear-baseline")
    shop.click("#clear-window")
    assert_table_is_reports(shop)


def test_compilations_and_deoptimisations_follow_the_window_and_the_process(browser):
    def line(second, pid, **fields):
        return json.dumps({"time_ns": int((START + second) * 1e9), "pid": pid} | fields,
                          separators=(",", ":")) + "\n"

    def painted(row):
        """The tenths of the row's width that have a bar."""
        return browser.evaluate("""
            const canvas = document.querySelector(arguments[0] + ' canvas'), {width} = canvas;
            const {data} = canvas.getContext('2d').getImageData(0, canvas.height - 1, width, 1);
            const xs = [...Array(width).keys()].filter((x) => data[4 * x + 3]);
            return [...new Set(xs.map((x) => Math.floor(10 * x / width)))]""", row)

    record_shop()
    show(browser)
    assert browser.text("#compilations") == browser.text("#deopts") == ""
    Path("jitsnoop.data/health.jsonl").write_text(
        line(15.5, 100, event="counts", compilations={"maglev": 1000, "turbofan": 200})
        + line(75.5, 200, event="counts", compilations={"c2": 5}, skipped_deopts=2)
        + line(85.5, 200, event="deopt") + line(45.5, 300, event="deopt"))
    show(browser)
    assert (browser.text("#compilations"), painted("#compilations")) == (
        "1,205 compilations", [1, 7])
    assert (browser.text("#deopts"), painted("#deopts")) == ("3 deoptimisations", [7, 8])
    browser.drag(0.5, 0.8)
    assert browser.text("#compilations") == "5 compilations"
    assert browser.text("#deopts") == "2 deoptimisations"
    show(browser, fragment="#process=100")
    assert (browser.text("#compilations"), browser.text("#deopts")) == ("1,200 compilations", "")


def test_comparison_shows_what_grew_shrank_and_vanished(browser):
    """The baseline is of another length, so only shares can be compared."""
    record_shop()
    options = "--since", f"@{START + 50}", "--baseline-until", f"@{START + 10}"
    show(browser, *options, fragment="#search=hash")
    assert browser.text("#matched") == "Matched 40.00% \u2192 10.00% (-30.00%)"
    browser.press(Keys.ESCAPE)
    assert re.match("500 samples.*\nBaseline: 100 samples", browser.text("#summary"))
    parse = "JS:parse /app/a.js"
    assert shares(browser, 3) == {parse: 35, "render": 30, "walk": 20, "hash": 10}
    assert browser.tooltip(parse)[1:4] == ["Total 70.00% \u2192 0.00% (-70.00%)",
                                           "Self 40.00% \u2192 0.00% (-40.00%)",
                                           "70 \u2192 0 samples"]
    gone, new, same = (browser.box(name)["colour"] for name in (parse, "render", "walk"))
    assert gone[2] > gone[0] + 100 and new[0] > new[2] + 100 and len(set(same)) == 1
    browser.click("[value=table]")
    assert [row[0] for row in browser.rows()[:4]] == ["+60.00%", "-40.00%", "-30.00%", "+10.00%"]
    browser.click("th button")
    listed = json_lines(jitsnoop("report", "--json", *options).stdout)
    assert [(row[7], float(row[0][:-1]), float(row[3][:-1])) for row in browser.rows()] == [
        (row["name"], row["self_change_percent"], row["total_change_percent"]) for row in listed]
    assert browser.rows()[-1][:3] == ["-40.00%", "40.00%", "0.00%"]


def test_keyboard(shop):
    def after(*keys):
        shop.press(*keys)
        return shop.text("#details").split(" \u00b7 ")[-1]

    assert after("h") == "render"
    assert after(Keys.RIGHT) == "walk"
    assert after(Keys.UP, Keys.LEFT) == "serve"
    assert after(Keys.ENTER, Keys.DOWN) == PARSE and shares(shop, 2) == {"serve": 100}
    assert after(Keys.BACKSPACE) == "main"
    shop.press(Keys.ESCAPE)
    assert state(shop) == {}
    shop.press("/")
    assert after("hash", Keys.ENTER) == "hash" and shop.text("#details").startswith("Total 15.00%")
    assert after("n") == "hash" and shop.text("#details").startswith("Total 10.00%")
    shop.press(Keys.ESCAPE, "w")
    shop.press(Keys.RIGHT, Keys.RIGHT, Keys.SHIFT, Keys.RIGHT)
    assert state(shop) == {"window": f"{START + 5}000-{START + 15}000"}
    shop.press(Keys.ESCAPE, "r")
    assert state(shop) == {"view": "reversed"}
    shop.press("t")
    shop.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    assert state(shop) == {"view": "table", "sort": "total"}
    shop.press("?")
    assert "zoom to the frame" in shop.text("#help")


def test_dark_theme(shop):
    light = shop.box("main")["colour"]
    shop.click("#theme")
    shop.driver.refresh()
    assert sum(shop.box("main")["colour"]) < sum(light) / 1.5


def test_a_nonsensical_address_shows_the_whole_profile(shop):
    shop.open("page.html", "#view=x&zoom=a.b..&window=9-1&baseline=x&sort=__proto__&theme=%ff")
    assert shares(shop, 2) == {"serve": 70, "walk": 20, "tidy": 10}
    shop.open("page.html", "#thread=gone&window=1-2")
    assert shop.text("#message") == "No samples are in this window and these threads."


def test_it_opens_on_the_hot_end_of_a_tall_stack(browser):
    trunk = [f"trunk{n}" for n in range(150)]
    file = SampleFile().add(START, trunk + ["hot"], 80).add(START, ["shallow"], 15)
    file.add(START, trunk + [f"rare{n}" for n in range(200)], 5).write()
    show(browser)
    assert browser.tooltip("hot")[1] == "Total 80.00%, 800 ms"
    browser.click("#above")
    wait_until(lambda: shares(browser, 1) == {"trunk0": 85, "shallow": 15})
    assert browser.text("#below") == "\u2193 85% goes deeper"
    browser.zoom("trunk0")
    assert shares(browser, 151)["hot"] == 94.1
    browser.click("[value=reversed]")
    browser.press("h")
    browser.press(Keys.DOWN * 60)
    assert browser.text("#details").endswith("trunk90") and browser.box("trunk90")


def test_labels_keep_the_informative_part(browser):
    java = "void com.example.shop.checkout.ShoppingCartController.add{}(java.lang.String, int)"
    pattern = "RegExp:^([a-z0-9]+[._-]?)+@example" + "x" * 200
    file = SampleFile().add(START, [pattern], 26)
    for letter, count in zip("ABCD", (40, 20, 10, 4)):
        file.add(START, [java.format(letter)], count)
    file.write()
    show(browser)
    labels = [browser.box(java.format(letter))["label"] for letter in "ABCD"]
    assert labels[:2] == ["com.example.shop.checkout.ShoppingCartController.addA",
                          "ShoppingCartController.addB"]
    assert re.fullmatch("\u2026\\w*roller.addC", labels[2]) and labels[3] == "addD"
    assert re.fullmatch(re.escape(pattern[:35]) + "x*\u2026", browser.box(pattern)["label"])


def test_frames_too_narrow_to_draw_are_counted_and_reached_by_keys(browser):
    file = SampleFile().add(START, ["main", "wide"], 5000)
    for number in range(5000):
        file.add(START, ["main", f"narrow{number}"])
    file.write()
    show(browser, fragment="#search=narrow")
    assert shares(browser, 2) == {"wide": 50}
    assert browser.text("#matched").startswith("Matched 50.00%")
    browser.press("h")
    browser.press(Keys.RIGHT, Keys.ENTER)
    assert shares(browser, 2) == {"narrow0": 100}


def test_lines_are_told_apart(browser):
    file = SampleFile()
    for line, count in (7, 3), (9, 1):
        file.add(START, ["main", Call("f", file="/src/f.c", line=line)], count)
    file.write()
    show(browser, "--pprof", "keeps-lines.pb.gz")
    assert shares(browser, 2) == {"f": 100}
    show(browser, "--lines")
    assert shares(browser, 2) == {"f (/src/f.c:7)": 75, "f (/src/f.c:9)": 25}
    browser.click("[value=table]")
    assert [row[5] for row in browser.rows()] == ["f (/src/f.c:7)", "f (/src/f.c:9)", "main"]


def test_weights_count_and_filtered_names_are_not_in_the_file(browser):
    file = SampleFile().add(START, ["light"], 2).add(START, ["heavy"], 1, weight=6)
    file.add(START, ["secret_function"], 1, Thread("secret_program", "secret_thread", pid=5))
    file.write()
    show(browser, "-p", "100")
    assert shares(browser, 1) == {"heavy": 75, "light": 25}
    assert "secret" not in Path("page.html").read_text()


HOSTILE = {name: name for name in [
    "</script><script>document.title='owned'</script>", "<!--<script>", "__proto__", "constructor",
    "<img src=http://127.0.0.1:1/ onerror=document.title='owned'>", "\"'`${x}\\&amp;%s#a=b&c",
    "\u05e9\u05dc\u05d5\u05dd \U0001f525"]} | {
    "line\u2028end": r"line\xe2\x80\xa8end", "a\u202egnp.exe": r"a\xe2\x80\xaegnp.exe",
    b"bad\xff\x1b[0m": r"bad\xff\x1b[0m"}


def test_hostile_names_stay_text(browser):
    file = SampleFile()
    for number, name in enumerate(HOSTILE, 1):
        file.add(START, [Call(name, tier=name, file=name)], 5,
                 Thread(name, name, None, name, number, number))
    file.write()
    show(browser)
    shown = set(HOSTILE.values())
    assert shares(browser, 1) == dict.fromkeys(shown, 10)
    assert set(browser.text("#legend").split("\n")) == shown
    assert {choice[:-len(" (10.00%)")] for choice in browser.choices("#thread")[1:]} == shown
    for name in shown:
        assert browser.tooltip(name)[0] == name
    browser.click("[value=table]")
    assert {row[5] for row in browser.rows()} == shown
    for link in browser.evaluate("return [...document.querySelectorAll('td a')].map(a => a.href)"):
        browser.driver.get(link)
        browser.wait_for("#matched", "Matched 10.00%")
        browser.evaluate("address.set({search: ''})")
    assert browser.evaluate("return [document.title, document.scripts.length, "
                            "document.images.length]") == ["jitsnoop", 2, 0]
    assert [url for url in browser.requests() if not url.startswith("file:")] == []


def test_the_page_may_fetch_nothing(shop):
    shop.driver.execute_async_script("fetch('http://127.0.0.1:1/').catch(arguments[0])")
    assert "Content Security Policy" in "".join(shop.console())


def times_shown(browser):
    return browser.evaluate("return timeline.spanOf([0, profile.bucketCount]).map(ms => ms / 1e3)")


@pytest.mark.parametrize("options, summary", [
    ([], r"samples, (\d{3}(\.\d)? ms|[\d.]+ s) of CPU"),
    (["-e", "page-faults:u"], r"samples?, [\d,]+ events?")])
def test_profile_writes_it_with_the_wall_clocks_times(browser, options, summary):
    before = time.time()
    jitsnoop("profile", "-F", "999", *options, "--html", "page.html", "--", TESTJIT, "add 0 hot",
             "run 0 200")
    after = time.time()
    browser.open("page.html", "#search=%22hot%22")
    first, last = times_shown(browser)
    assert before - 1 < first < last < after + 1
    assert re.search(summary, browser.text("#summary"))
    assert options or browser.text("#matched").startswith("Matched")


def test_waits_are_shown_as_time(browser):
    before = time.time()
    jitsnoop("profile", "--off-cpu", "--html", "page.html", "--", "sleep", "0.3")
    browser.open("page.html")
    [(amount, unit)] = re.findall(r"waits?, ([\d.]+) (m?s) of waiting", browser.text("#summary"))
    assert 0.25 < float(amount) / (1000 if unit == "ms" else 1) < time.time() - before


def test_an_empty_profile_says_so(browser):
    idle = Process("cat")
    idle.send("ready")
    idle.expect("ready")
    wait_until(lambda: ") S " in Path(f"/proc/{idle.pid}/stat").read_text())
    jitsnoop("profile", "-p", idle.pid, "-d", "100ms", "--html", "page.html")
    browser.open("page.html")
    assert browser.text("#message") == "This profile has no samples."


def set_field(browser, name, text):
    browser.evaluate("$(arguments[0]).value = arguments[1]", name, text)


def test_live_ranges_of_a_recording_that_has_ended(browser):
    record_shop()
    SampleFile().add(START - 7200, ["long_ago"], 500).write(number=2)
    server = Server()
    browser.open(server.url)
    browser.wait_for("#summary", "1,000 samples")
    assert browser.text("#coverage") == "Recorded 2026-12-26 13:00:00 to 15:01:40"
    browser.choose("#preset", "all")
    browser.wait_for("#summary", "1,500 samples")

    set_field(browser, "since", "2026-12-26T15:00:50")
    browser.click("#refresh")
    browser.wait_for("#summary", "500 samples, 5.00 s")
    assert state(browser) == {"since": f"@{START + 50}", "until": f"@{START + 100}"}
    browser.click("#compare")
    browser.wait_for("#summary", "Baseline: 500 samples")
    set_field(browser, "baseline-until", "2026-12-26T15:00:10")
    browser.click("#refresh")
    browser.driver.refresh()
    browser.wait_for("#summary", "Baseline: 100 samples")
    assert browser.tooltip("render")[1] == "Total 0.00% \u2192 60.00% (+60.00%)"
    browser.click("#compare")
    wait_until(lambda: "Baseline" not in browser.text("#summary"))

    browser.driver.get(server.url + "/#since=all")
    browser.wait_for("#summary", "1,500 samples")
    coarse = browser.evaluate("return profile.bucketMs")
    browser.drag(0.9, 0.999)
    browser.click("#fetch-window")
    wait_until(lambda: browser.evaluate("return profile.bucketMs") < coarse)
    assert browser.text("#summary").startswith("1,000 samples")
    browser.driver.back()
    wait_until(lambda: browser.evaluate("return profile.bucketMs") == coarse)
    assert all(url.startswith(server.url + "/") for url in browser.requests())


def test_live_refresh_and_errors(browser):
    now = int(time.time())
    SampleFile().add(now - 1800, ["old"], 4).add(now - 1, ["recent"], 2).write()
    server = Server()
    browser.open(server.url)
    browser.wait_for("#summary", "2 samples")
    SampleFile().add(now, ["newest"], 1).write(number=2)
    browser.press("u")
    browser.wait_for("#summary", "3 samples")
    browser.choose("#preset", "1h")
    browser.wait_for("#summary", "7 samples")
    browser.driver.get(server.url + "/#since=1h&grep=old")
    browser.wait_for("#summary", "4 samples")

    browser.driver.get(server.url + "/#since=@1000&until=@2000")
    browser.wait_for("#message", server.refusal("/profile.json?since=@1000&until=@2000", 404))
    assert browser.text("#summary") == "" and not browser.find("#graph").is_displayed()
    server.stop()
    browser.click("#refresh")
    browser.wait_for("#message", "The server does not answer.")
    assert all("Failed to load resource" in message for message in browser.console())
