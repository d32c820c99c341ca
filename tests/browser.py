"""Headless Chromium on jitsnoop's page. It can reach nothing but files and loopback."""
import json
import os
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from harness import wait_until

FLAGS = ["--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
         "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
         "--disable-background-networking", "--disable-component-update", "--disable-extensions",
         "--disable-smooth-scrolling", "--lang=en-US"]
# It is east of UTC by two hours, so that a time which is not converted shows.
ZONE = "Etc/GMT-2"


class Browser:
    """With the paths of both programs given, Selenium does not look for a driver to download."""

    def __init__(self, width=1400, height=900, flags=()):
        self.home = tempfile.TemporaryDirectory()
        options = webdriver.ChromeOptions()
        options.binary_location = "/usr/bin/chromium"
        options.ignore_local_proxy_environment_variables()
        for flag in [*FLAGS, *flags, f"--window-size={width},{height}"]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        environment = os.environ | {"HOME": self.home.name, "TZ": ZONE}
        self.driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver", env=environment),
                                       options=options)
        self.evaluate = self.driver.execute_script

    def close(self):
        self.driver.quit()
        self.home.cleanup()

    def open(self, place, fragment=""):
        """Loads a file or an address anew."""
        self.driver.get("about:blank")
        self.requests()
        self.driver.get((place if "://" in str(place) else Path(place).resolve().as_uri())
                        + fragment)

    def requests(self):
        """The addresses that were asked for since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
        return [url for url in urls if not url.startswith("data:")]

    def console(self):
        """The messages since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        """What is hidden has none."""
        return self.evaluate("const found = document.querySelector(arguments[0]);"
                             "return found.checkVisibility() ? found.innerText : ''", selector)

    def wait_for(self, selector, text):
        wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def click(self, selector):
        self.find(selector).click()

    def choose(self, selector, value):
        Select(self.find(selector)).select_by_value(value)

    def choices(self, selector):
        return self.evaluate("return [...document.querySelector(arguments[0]).options]"
                             ".map((option) => option.text)", selector)

    def press(self, *keys):
        """Sends keys to whatever has the focus."""
        self.driver.switch_to.active_element.send_keys(*keys)

    def rows(self):
        return self.evaluate("return [...document.querySelectorAll('tbody tr')]"
                             ".map((row) => [...row.cells].map((cell) => cell.textContent))")

    def boxes(self):
        """The frames that are in view, callers first. `share` is of the canvas's width."""
        return self.evaluate("""
            const canvas = $('flames'), context = canvas.getContext('2d');
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
            copy.drawImage(canvas, 0, 0);
            const {data} = copy.getImageData(0, 0, canvas.width, canvas.height);
            return graph.boxes.map(({node, x, y, width, label}) => {
              const at = 4 * (Math.round(y + 3) * canvas.width + Math.floor(x + width - 4));
              return {name: node.look.frame.name, depth: node.depth, x, y, width, label,
                      share: width / canvas.clientWidth, colour: [...data.slice(at, at + 3)]};
            })""")

    def box(self, name):
        return next(box for box in self.boxes() if box["name"] == name)

    def pointer_at(self, selector, x, y, actions=None):
        """Gives actions that move the pointer there, from the element's top left corner."""
        actions = actions or ActionChains(self.driver, duration=0)
        corner = self.evaluate("return document.querySelector(arguments[0])"
                               ".getBoundingClientRect()", selector)
        actions.w3c_actions.pointer_action.move_to_location(corner["x"] + x, corner["y"] + y)
        return actions

    def pointer_on(self, name):
        box = self.box(name)
        return self.pointer_at("#flames", box["x"] + box["width"] / 2, box["y"] + 8)

    def tooltip(self, name):
        self.pointer_on(name).perform()
        return [line.strip() for line in self.text("#tooltip").strip().splitlines() if line]

    def zoom(self, name):
        self.pointer_on(name).click().perform()

    def drag(self, start, end):
        """Along the timeline, between two fractions of its width."""
        width = self.find("#timeline").size["width"]
        actions = self.pointer_at("#timeline", start * width, 20).click_and_hold()
        self.pointer_at("#timeline", end * width, 20, actions).release().perform()
