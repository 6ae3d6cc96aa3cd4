"""The dataset similarity report, in Chromium."""

import itertools
import random

import networkx as nx
import pandas as pd

from benchmarks.reports import large_net
from lodfeat.output.reports.comparison import Comparison
from lodfeat.sefnet import Ontology, SeFNet
from tests.reports.conftest import MARKUP

CHOOSE = """names => [0, 1].forEach(side => {
    const select = $$('#pair select')[side];
    select.value = [...select.options].find(option => option.text === names[side]).value;
    select.onchange();
})"""
MATCHES = """() => $$('#pair tbody tr').map(row => [
    $('b', row).textContent, $('b', row.cells[1])?.textContent ?? null,
    $('.meter', row)?.textContent ?? null, $('small', row.cells[2])?.textContent ?? null,
])"""
EDGES = """() => $$('#forest li').map(item => [
    item.parentElement.closest('li')?.firstChild.firstChild.textContent ?? null,
    item.firstChild.firstChild.textContent, !item.matches('.distant'),
])"""
OVERLAPS = """id => {
    const boxes = $$(`#${id} .annotation`).filter(each => each.style.visibility !== 'hidden')
        .map(each => each.getBoundingClientRect());
    const frame = $(`#${id}`).getBoundingClientRect();
    return [boxes.length, boxes.filter((a, place) => a.left < frame.left || a.right > frame.right
        || boxes.slice(0, place).some(b => a.left < b.right && b.left < a.right
            && a.top + 3 < b.bottom && b.top + 3 < a.bottom)).length];
}"""


def test_clicks_and_search(net, visit, tmp_path):
    net.report(tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert page.inner_text("h1") == "clinic and heart_study are the closest of 6 datasets"
    assert "different units?" in page.inner_text("#pair tr:has-text('totChol')")
    assert "different units?" not in page.inner_text("#pair tr:has-text('sysBP')")
    assert "coded differently" in page.inner_text("#pair tr:has-text('sex')")

    doss = net.doss()
    cell = page.get_by_title("The columns of screening, matched in clinic")
    assert cell.inner_text() == f"{doss.loc['screening', 'clinic']:.2f}"
    cell.click()
    assert page.inner_text("#verdict").startswith(f"DOSS {doss.loc['screening', 'clinic']:.2f}")
    assert "both under blood pressure" in page.inner_text("#pair tr:has-text('DiastolicPressure')")
    assert "HbA1c" in page.inner_text("#forest")
    page.click("#tree [data-swap]")
    assert page.inner_text("#verdict").startswith(f"DOSS {doss.loc['clinic', 'screening']:.2f}")

    rows = page.locator("#annotations tbody tr")
    assert "to review" in rows.first.inner_text()
    page.click("#annotations button")
    assert rows.count() == len(net.annotations())
    page.fill("#annotations input", "clinic GLUCOSE")
    assert rows.count() == 1 and "glucose_mg_dl" in rows.inner_text()
    page.select_option("#annotations select", "unsure")
    assert "Nothing matches" in page.inner_text("#annotations")

    page.select_option("#highlight", label="lending")
    lit = page.evaluate("$('#map').data.flatMap(trace => trace.selectedpoints).length")
    assert lit == net["lending"]["term"].nunique()
    for chart in ("map", "heatmap"):
        shown, overlapping = page.evaluate(OVERLAPS, chart)
        assert shown >= 3 and overlapping == 0


def test_every_pair_is_as_the_library_has_it(visit, tmp_path):
    """The page works out trees and ancestors itself, so it is held to `tree` and `matches`."""
    choose, graph = random.Random(0), nx.DiGraph()
    for child in range(2, 70):  # Two roots, and up to three parents.
        parents = choose.sample(range(child), min(child, choose.choice([1, 1, 2, 3])))
        graph.add_edges_from((f"t{child}", f"t{parent}") for parent in parents)
    graph.add_edges_from([("t5", "t60"), ("island", "sea")])
    net = SeFNet(graph)
    for name in "abcdef":
        terms = [*choose.choices(list(graph), k=12), *["island"] * (name < "c")]
        net.add(name, annotations={f"c{number}": term for number, term in enumerate(terms)})
    net.report(tmp_path / "page.html")
    page = visit(tmp_path / "page.html", 380)
    for pair in itertools.permutations(net, 2):
        page.evaluate(CHOOSE, pair)
        tree = net.tree(*pair)
        label = dict(tree.nodes(data="label"))
        edges = {(label[up], label[down], direct) for up, down, direct in tree.edges(data="direct")}
        edges |= {(None, label[node], True) for node, parents in tree.in_degree if not parents}
        assert set(map(tuple, page.evaluate(EDGES))) == edges
        shown = {column: rest for column, *rest in page.evaluate(MATCHES)}
        matches = net.matches(*pair)
        assert len(shown) == len(matches)
        for row in matches.itertuples():
            match, similarity, kinship = shown[row.column]
            if row.similarity == 0:
                assert match is None
                continue
            assert match == row.match and abs(float(similarity) - row.similarity) < 0.00501
            same = row.term == row.match_term
            assert kinship == ("the same term" if same else f"both under {row.ancestor_label}")


def test_markup_stays_text(visit, tmp_path):
    link = '<a href="x">%{x} $y$</a>'
    graph = nx.DiGraph([("a", "root"), ("b", "root"), ("c", "root"), ("d", "c")])
    nx.set_node_attributes(graph, {"root": MARKUP, "a": link, "b": MARKUP + "<!--"}, "label")
    table = pd.DataFrame({MARKUP: [MARKUP] * 5, "n": range(5)})
    net = SeFNet(graph)
    net.add(MARKUP, table, annotations={MARKUP: "a", "n": "c"}, dictionary={"n": MARKUP})
    net.add('"><img src=y>', table, annotations={MARKUP: "b", "n": "d"})
    net.add("<img src=z>", annotations={MARKUP: None}, required=False)
    net.report(tmp_path / "page.html")
    page = visit(tmp_path / "page.html", 380)
    for part in ("h1", "#datasets", "#pair tbody", "#forest", "#map", "#common", "#annotations"):
        assert MARKUP in page.text_content(part)
    assert "<img src=z> could not be compared" in page.inner_text("header")
    assert link.replace(" ", "") in page.text_content("#map").replace(" ", "")
    page.evaluate("""() => {
        const curveNumber = $('#map').data.findIndex(trace => trace.customdata.includes(0));
        Plotly.Fx.hover('map', [{curveNumber, pointNumber: 0}]);
    }""")
    assert MARKUP in page.wait_for_selector("#map .hovertext").text_content()
    assert page.locator("img, svg a").count() == 0


def test_two_hundred_datasets(visit, tmp_path):
    net = large_net(Ontology.starter(), terms=400)
    net.report(tmp_path / "page.html")
    page, doss = visit(tmp_path / "page.html"), Comparison(net).doss
    cells = page.locator("#matrix .nsewdrag")
    box = cells.bounding_box()
    cells.click(
        position={"x": box["width"] * 150.5 / 200, "y": box["height"] * 20.5 / 200}, force=True
    )
    page.wait_for_selector(f"#pair th:text-is('Best match in {doss.columns[150]}')")
    assert f"Column of {doss.index[20]}" in page.inner_text("#pair thead")
    assert page.inner_text("#verdict").startswith(f"DOSS {doss.iloc[20, 150]:.2f}")
    page.fill("#datasets input", "study_177")
    assert "study_177" in page.inner_text("#datasets tbody tr")
    page.click("#unfold button")
    assert page.evaluate("$('#tree .scroll').clientHeight >= $('#forest').offsetHeight")
    assert page.evaluate(OVERLAPS, "map")[1] == 0


def test_the_papers_figure(cli, shared, visit, tmp_path):
    paper = shared / "sefnet"
    matrix = ["--similarities", paper / "term_similarities.csv"]
    assert cli("compare", paper / "annotations", *matrix, "-o", tmp_path / "page.html").code == 0
    page = visit(tmp_path / "page.html")
    published = pd.read_csv(paper / "DOSS_matrix.csv", index_col=0)
    shown = dict(page.evaluate("$$('.matrix td[title]').map(cell => [cell.title, cell.innerText])"))
    assert shown == {
        f"The columns of {a}_annotation, matched in {b}_annotation": f"{value:.2f}"
        for (a, b), value in published.stack().items()
        if str(a) != b
    }
    assert page.locator("#map .point").count() == 216 and page.locator("#tree").count() == 0


def test_one_term_is_enough_for_a_page(visit, tmp_path):
    SeFNet().add("a", ["age"]).add("b", ["v1"], required=False).report(tmp_path / "page.html")
    assert visit(tmp_path / "page.html").inner_text("h1").startswith("Only a has columns")
