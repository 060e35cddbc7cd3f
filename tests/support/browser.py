"""Drives a page, unchanged, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

_DRIVER = """<!doctype html><iframe width="{width}" height="900" src="{url}"></iframe><pre></pre>
<script>
document.querySelector("iframe").onload = ({{ target }}) => {{
  let result;
  try {{
    result = ((window, document) => {{ {body} }})(target.contentWindow, target.contentDocument);
  }} catch (error) {{
    result = `${{error}}`;
  }}
  document.querySelector("pre").textContent = JSON.stringify(result);
}};
</script>"""


def evaluate(page, body, width=1200):
    """What the JavaScript function `body` returns, given the page's `window` and `document`."""
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    browser = next(filter(None, found), None)
    if browser is None:
        assert not os.environ.get("CI"), "CI must have Chromium on PATH"
        pytest.skip("needs Chromium on PATH")
    driver = page.with_name("driver.html")
    driver.write_text(_DRIVER.format(url=page.name, body=body, width=width))
    command = [
        browser,
        "--headless",
        "--no-sandbox",  # it has none as root or in a container
        "--disable-gpu",
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",
        f"--user-data-dir={page.with_name('profile')}",
        "--dump-dom",
        driver.as_uri(),
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True)
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", done.stdout, re.S)[1]))
