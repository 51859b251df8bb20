"""The HTML report, in a real browser."""

import shutil

import pytest

from comp.testing import run_comp

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

MARKUP = "</script><img src=x onerror=alert(1)>"
MODEL = f"""!t = tensor<256x256xf32>
func.func @main(%x: !t) -> !t {{
  %0 = stablehlo.tanh %x {{my.note = "{MARKUP}"}} : !t
  %1 = stablehlo.abs %x : !t
  %2 = stablehlo.dot %0, %x : (!t, !t) -> !t
  %3 = stablehlo.dot %2, %2 : (!t, !t) -> !t
  return %3 : !t
}}
"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    trouble = []

    def open_for(source, *options):
        (tmp_path / "<b>.mlir").write_text(source)
        run_comp("opt", tmp_path / "<b>.mlir", "--report", tmp_path / "report.html", *options)
        page, address = browser.new_page(), (tmp_path / "report.html").as_uri()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith((address, "blob:")) or trouble.append(request.url))
        page.goto(address)
        expect(page.locator("#stage")).to_have_text("Input")
        return page

    yield open_for
    assert not trouble


def test_changes_are_marked_and_a_source_line_can_be_followed(open_report):
    page = open_report(MODEL)
    expect(page.locator("#source")).to_contain_text(MARKUP)
    expect(page.locator("#ir")).to_contain_text(MARKUP)
    expect(page.locator("#title")).to_contain_text("<b>.mlir")
    expect(page.locator("img")).to_have_count(0)

    page.locator(".pass", has_text="canonicalize").first.click()
    page.check("#show-removed")
    expect(page.locator("#ir .removed")).to_contain_text(["stablehlo.abs"])

    page.locator("#source .row", has_text="tanh").click()
    page.locator(".pass", has_text="linalg-fuse").click()
    expect(page.locator("#ir .chosen", has_text="math.tanh").first).to_be_visible()
    expect(page.locator("#graph .chosen").first).to_be_visible()
    assert page.locator("#graph .chosen").count() < page.locator("#graph g").count()
    assert page.locator("#graph path").count() > 0


def test_a_large_module_draws_only_what_is_in_view(open_report):
    ops = "".join(f"%v{i + 1} = stablehlo.tanh %v{i} : tensor<f32>\n" for i in range(5000))
    source = f"func.func @main(%v0: tensor<f32>) -> tensor<f32> {{\n{ops}return %v5000 : tensor<f32>\n}}"
    page = open_report(source, "--passes", "cse")
    page.locator("#source").evaluate("pane => pane.scrollTop = 4000 * 18")
    page.locator("#source .row", has_text="%v4005 =").click()
    expect(page.locator("#ir .chosen")).to_contain_text(["%v4005 = stablehlo.tanh"])
    assert page.locator(".row").count() < 200
