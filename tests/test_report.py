"""The HTML report, in a real browser."""

import re
import shutil
from functools import cache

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
WEIGHTS = f'  %w = stablehlo.constant dense<"0x{(bytes(range(1, 61)) * 615)[:36864].hex()}"> : tensor<3x3x32x32xf32>\n'
FILLER = "".join(f"  %n{i + 1} = stablehlo.cosine %n{i} : !small\n" for i in range(120))
NETWORK = f"""!image = tensor<1x28x28x32xf32>
!t = tensor<256x256xf32>
!small = tensor<4xf32>
func.func private @square(%x: !t) -> !t {{
  %0 = stablehlo.dot %x, %x : (!t, !t) -> !t
  return %0 : !t
}}
func.func @main(%image: !image, %w: tensor<3x3x32x32xf32>, %x: !t, %n0: !small) -> (!image, !t, !small) {{
  %conv = stablehlo.convolution(%image, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], \
window = {{pad = [[1, 1], [1, 1]]}} {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}} \
: (!image, tensor<3x3x32x32xf32>) -> !image
  %unused = stablehlo.abs %x : !t
  %first = call @square(%x) : (!t) -> !t
  %second = call @square(%first) : (!t) -> !t
  %third = call @square(%second) : (!t) -> !t
{FILLER}  %last = stablehlo.tanh %n120 : !small
  return %conv, %third, %last : !image, !t, !small
}}
"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def write_report(tmp_path_factory):
    @cache
    def write(source, *options):
        folder = tmp_path_factory.mktemp("report")
        (folder / "<b>.mlir").write_text(source)
        run_comp("opt", folder / "<b>.mlir", "--report", folder / "report.html", *options)
        return (folder / "report.html").as_uri()

    return write


@pytest.fixture(scope="module")
def window(browser):
    return browser.new_context(viewport={"width": 1280, "height": 720})


@pytest.fixture
def open_report(window, write_report):
    page, trouble = window.new_page(), []

    def open_for(source, *options):
        address = write_report(source, *options)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith((address, "blob:")) or trouble.append(request.url))
        page.goto(address)
        expect(page.locator("#stage")).to_have_text("Input")
        return page

    yield open_for
    page.close()
    assert not trouble


@pytest.fixture
def page(open_report):
    return open_report(NETWORK)


def show_pass(page, name):
    page.locator(".pass", has=page.get_by_text(name, exact=True)).first.click()


def choose(page, pane, text):
    page.locator(f"#{pane} .row", has_text=text).first.click(position={"x": 10, "y": 9})


def chosen_dispatch(page):
    """Its number and its name. There must be just one."""
    node = page.locator("#graph .chosen")
    return node.get_attribute("id"), node.locator("text").first.text_content()


def style(element, name, part=None):
    return element.evaluate("(element, [name, part]) => getComputedStyle(element, part)[name]", [name, part])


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
    assert page.locator("#graph g").count() > 1
    assert page.locator("#graph path").count() > 0


def test_a_large_module_draws_only_what_is_in_view(open_report):
    ops = "".join(f"%v{i + 1} = stablehlo.tanh %v{i} : tensor<f32>\n" for i in range(5000))
    source = f"func.func @main(%v0: tensor<f32>) -> tensor<f32> {{\n{ops}return %v5000 : tensor<f32>\n}}"
    page = open_report(source, "--passes", "cse")
    page.locator("#source").evaluate("pane => pane.scrollTop = 4000 * 18")
    page.locator("#source .row", has_text="%v4005 =").click()
    expect(page.locator("#ir .chosen")).to_contain_text(["%v4005 = stablehlo.tanh"])
    assert page.locator(".row").count() < 200


def test_a_dispatch_opens_its_own_kernel_and_no_other_is_marked(page):
    nodes = page.locator("#graph g")
    assert nodes.count() >= 5
    for i in range(nodes.count()):
        nodes.nth(i).click()
        number, name = chosen_dispatch(page)
        assert number == f"graph-{i}" and page.locator("#graph .related").count() == 0
        expect(page.locator("#ir .cursor.chosen")).to_contain_text(f"func.func @{name}(")
        expect(page.locator("#ir .cursor")).to_be_in_viewport()


def test_a_dispatch_is_followed_back_to_where_it_was_formed(page):
    choose(page, "source", "%second =")
    page.locator("#graph .chosen").click()
    show_pass(page, "linalg-fuse")
    expect(page.locator("#ir .chosen", has_text="linalg.dispatch")).to_have_count(1)
    expect(page.locator("#ir .chosen", has_text="linalg.contract")).to_have_count(1)


def test_a_convolutions_line_leads_to_its_product_and_not_to_a_packing(open_report):
    page = open_report(NETWORK.replace("%w: tensor<3x3x32x32xf32>, ", "").replace("  %conv =", WEIGHTS + "  %conv ="))
    show_pass(page, "codegen-kernels")
    choose(page, "source", "stablehlo.convolution")
    assert page.locator("#graph .related").count() > 1
    _, name = chosen_dispatch(page)
    assert "contract" in name
    expect(page.locator("#ir .cursor")).to_contain_text(f"func.func @{name}(")


def test_each_call_of_a_function_leads_to_its_own_dispatch(page):
    show_pass(page, "linalg-fuse")
    found = set()
    for name in ("first", "second", "third"):
        choose(page, "source", f"%{name} =")
        expect(page.locator("#ir .chosen", has_text="linalg.contract")).to_have_count(1)
        found.add(chosen_dispatch(page)[0])
    assert len(found) == 3


@pytest.mark.parametrize(("width", "least"), [(1280, 560), (800, 560), (400, 380)])
def test_the_ir_pane_is_wide_and_no_control_is_cut_off(page, width, least):
    page.set_viewport_size({"width": width, "height": 720})
    max(page.locator(".pass").all(), key=lambda button: len(button.get_attribute("title"))).click()
    assert page.locator("#ir").bounding_box()["width"] >= least
    cut_off = """control => {
        const own = control.getBoundingClientRect(), pane = control.closest("section").getBoundingClientRect();
        return own.left < pane.left || own.right > Math.min(pane.right, innerWidth) || own.bottom > pane.bottom;
    }"""
    assert page.locator(".bar > :not([hidden])").evaluate_all(f"all => all.filter({cut_off}).length") == 0


def test_the_pass_list_follows_the_arrow_keys(page):
    for _ in range(45):
        page.keyboard.press("ArrowRight")
    expect(page.locator(".pass").nth(45)).to_have_class(re.compile("current"))
    expect(page.locator(".pass.current")).to_be_in_viewport(ratio=0.9)
    page.locator(".pass.current").focus()
    page.keyboard.press("ArrowUp")
    expect(page.locator(".pass").nth(44)).to_be_focused()


def test_alt_left_and_sideways_scrolling_are_left_to_the_browser(page):
    page.keyboard.press("]")
    heading = page.locator("#stage").text_content()
    page.evaluate("addEventListener('keydown', event => window.swallowed = event.defaultPrevented)")
    page.keyboard.press("Alt+ArrowLeft")
    assert page.evaluate("swallowed") is False
    page.locator("#ir").focus()
    page.keyboard.press("ArrowRight")
    page.wait_for_function("document.getElementById('ir').scrollLeft > 0")
    expect(page.locator("#stage")).to_have_text(heading)


def test_lines_ops_and_dispatches_are_chosen_by_keyboard(page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Tab", "Tab", "End", "ArrowUp", "ArrowUp", "ArrowUp", "Enter")
    expect(page.locator("#source .chosen")).to_contain_text(["%last ="])
    press(*["Tab"] * 4, "Home", "ArrowDown", "Enter")
    assert chosen_dispatch(page)[0] == "graph-1"
    press("Escape", *["Tab"] * 4, "Home", "Enter")
    expect(page.locator("#ir")).to_be_focused()
    expect(page.locator("#status")).to_contain_text("The op")


@pytest.mark.parametrize("pane", ["source", "ir"])
def test_search_finds_rows_that_are_not_in_view(page, pane):
    page.locator(f"#{pane}").focus()
    page.keyboard.press("Control+f")
    page.keyboard.type("TANH")
    expect(page.locator(f"#{pane} .cursor mark")).to_have_text("tanh")
    expect(page.locator(f"#{pane} .cursor mark")).to_be_in_viewport()
    tally = page.locator(f"#{pane}-pane output")
    page.fill(f"#{pane}-pane input[type=search]", "cosine")
    expect(tally).to_have_text("1 of 120")
    page.keyboard.press("Shift+Enter")
    expect(tally).to_have_text("120 of 120")
    page.keyboard.type("n]")
    expect(tally).to_have_text("no match")
    expect(page.locator("#stage")).to_have_text("Input")


def test_text_within_a_line_can_be_selected(page):
    row = page.locator("#source .row", has_text="%unused")
    box = row.bounding_box()
    page.mouse.move(box["x"] + 90, box["y"] + 9)
    page.mouse.down()
    page.mouse.move(box["x"] + 220, box["y"] + 9, steps=3)
    page.mouse.up()
    selected = page.evaluate("getSelection().toString()")
    assert len(selected) > 10 and selected in row.text_content()
    page.mouse.dblclick(box["x"] + 95, box["y"] + 27)
    assert page.evaluate("getSelection().toString()") == "first"


def test_a_choice_does_not_hide_the_marks_of_change(page):
    show_pass(page, "stablehlo-to-linalg")
    row = page.locator("#ir .added").first
    before = style(row, "backgroundColor"), style(row, "content", "::before"), style(row, "backgroundColor", "::before")
    row.click(position={"x": 10, "y": 9})
    assert (style(row, "backgroundColor"), style(row, "content", "::before")) == before[:2]
    assert style(row, "backgroundColor", "::before") != before[2]


@pytest.mark.parametrize("scheme", ["dark", "light"])
def test_a_removed_op_is_readable_even_when_chosen(page, scheme):
    def luminance(colour):
        parts = [int(part) / 255 for part in re.fullmatch(r"rgb\((\d+), (\d+), (\d+)\)", colour).groups()]
        return 0.05 + sum(weight * part**2.2 for weight, part in zip((0.2126, 0.7152, 0.0722), parts))

    page.emulate_media(color_scheme=scheme)
    choose(page, "source", "%unused")
    page.click("#next")
    row = page.locator("#ir .removed.chosen")
    darker, lighter = sorted(luminance(style(row, name)) for name in ("color", "backgroundColor"))
    assert lighter / darker > 7


def test_next_change_always_moves_until_it_says_that_none_is_left(open_report):
    page = open_report(MODEL)
    places = page.evaluate("""() => {
        const places = [], text = id => document.getElementById(id).textContent;
        while (!text("status").includes("No later pass") && places.length < 5000) {
            document.getElementById("next").click();
            const row = document.querySelector("#ir .cursor");
            places.push([document.querySelector(".pass.current").offsetTop, row.id, row.className]);
        }
        return places.slice(0, -1);
    }""")
    assert 10 < len(places) == len(set(map(tuple, places))) < 4999
    assert not any("same" in classes for *_, classes in places)


def test_next_change_of_an_op_goes_to_the_next_pass_that_changes_it(page):
    page.locator("#ir").evaluate("pane => pane.scrollTop = 1e6")
    choose(page, "ir", "stablehlo.tanh")
    page.click("#next")
    expect(page.locator("#stage")).to_have_text("After stablehlo-to-linalg")
    expect(page.locator("#ir .cursor.added.chosen")).to_contain_text("math.tanh")
    expect(page.locator("#ir .chosen")).to_have_count(1)


def test_the_graph_zooms(page):
    def width():
        return page.locator("#graph rect").first.bounding_box()["width"]

    usual = width()
    page.click("#zoom-in")
    assert width() > 1.2 * usual
    page.click("#zoom-fit")
    assert page.locator("#graph").evaluate("p => p.scrollWidth <= p.clientWidth && p.scrollHeight <= p.clientHeight")
    fitted = width()
    page.locator("#graph").dispatch_event("wheel", {"deltaY": -100, "ctrlKey": True, "clientX": 300, "clientY": 500})
    assert width() > 1.2 * fitted


def test_the_place_is_kept_from_pass_to_pass(page):
    page.locator("#ir").evaluate("pane => pane.scrollTop = 1e6")
    height = page.locator("#ir .row", has_text="tanh").bounding_box()["y"]
    for name in ("inline", "canonicalize", "stablehlo-to-linalg", "input"):
        show_pass(page, name)
        assert abs(page.locator("#ir .row", has_text="tanh").bounding_box()["y"] - height) <= 36, name


def test_the_place_is_kept_over_a_reload(page):
    def place():
        scrolls = page.locator("[role=listbox]").evaluate_all("all => all.map(p => [p.scrollLeft, p.scrollTop])")
        texts = page.locator("#stage, #status, #ir").all_text_contents()
        return scrolls, texts, chosen_dispatch(page), page.locator("svg").get_attribute("width")

    page.locator("#graph g").nth(2).click()
    page.check("#show-removed")
    page.click("#zoom-in")
    page.locator("#ir").evaluate("pane => pane.scrollTo(70, 1234)")
    page.wait_for_function("location.hash.includes('ir-at=70_1234')")
    before = place()
    page.reload()
    page.wait_for_function("document.querySelector('#ir .row')?.offsetTop > 1000")
    assert place() == before

    page.evaluate("location.hash = 'pass=9999&dispatch=9999&op=-1&zoom=x&ir-at=no'")
    expect(page.locator(".pass").last).to_have_class(re.compile("current"))
