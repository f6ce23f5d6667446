"""Drives headless Chromium, and saves screenshots in `BUILD_DIRECTORY`/screenshots."""

import os
import shutil

from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.common.by import By

from support.polling import wait_until
from support.processes import BUILD_DIRECTORY


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        flags = ["headless", "disable-gpu", "disable-background-networking", "hide-scrollbars"]
        flags += [
            "disable-component-update",
            "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        for flag in flags + (["no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(f"--{flag}")
        service = webdriver.ChromeService(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(options, service)

    def open_page(self, url, width=1200, color_scheme="light", enable_scripts=True):
        execute_cdp_command = self.driver.execute_cdp_cmd
        execute_cdp_command(
            "Emulation.setDeviceMetricsOverride",
            {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600},
        )
        execute_cdp_command(
            "Emulation.setEmulatedMedia",
            {"features": [{"name": "prefers-color-scheme", "value": color_scheme}]},
        )
        execute_cdp_command("Emulation.setScriptExecutionDisabled", {"value": not enable_scripts})
        self.driver.get(url)

    def retry_action(self, action, timeout=15):
        """Retries `action` until it returns a truthy value, as live updates replace elements."""

        def attempt_action():
            try:
                return action()
            except WebDriverException as error:
                raise AssertionError(error.msg) from error

        return wait_until(attempt_action, timeout)

    def wait_for_text(self, text, timeout=15):
        self.retry_action(
            lambda: text in self.driver.find_element(By.TAG_NAME, "body").text, timeout
        )

    def get_texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.innerText)"
        return self.driver.execute_script(script, selector)

    def is_in_viewport(self, selector):
        script = """const box = document.querySelector(arguments[0]).getBoundingClientRect();
            return box.height > 0 && box.top >= 0 && box.top < innerHeight
                && box.right <= innerWidth"""
        return self.driver.execute_script(script, selector)

    def click_element(self, text):
        xpath = f"//a[normalize-space()='{text}'] | //button[contains(., '{text}')]"
        self.retry_action(lambda: self.driver.find_element(By.XPATH, xpath).click() or True)

    def save_screenshot(self, name):
        (BUILD_DIRECTORY / "screenshots").mkdir(exist_ok=True)
        self.driver.save_screenshot(BUILD_DIRECTORY / "screenshots" / f"{name}.png")
