"""`lodfeat demo`: a tour of the product, on small made-up data that comes with it."""

import itertools
import shlex
import shutil
import tempfile
import textwrap
from pathlib import Path

import typer

import lodfeat

DISH_FEATURES = ["cuisine", "minutes", "ingredient = Tomato", "ingredient/group = Meat"]
CUSTOMER_FEATURES = ["age", "count(orders)", "mean(orders/order_lines/price)"]


def demo() -> None:
    """Tour lodfeat on built-in data, and leave that data and three reports in a new folder."""
    folder = _new_folder()
    data = lodfeat.example_path("")
    for path in data.rglob("*.*"):  # Not copytree, since the installed folders may be read-only.
        copy = folder / path.relative_to(data)
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(path, copy)
    _graph_to_rules(folder)
    _database_to_features(folder)
    _tables_to_report(folder)
    typer.secho("\nOpen the reports in a browser:", bold=True)
    for page in ("similarity.html", "rules.html", "features.html"):
        typer.echo(f"  {folder / page}")
    typer.echo(f"The data is made up. To try the commands on it: cd {shlex.quote(str(folder))}")


def _graph_to_rules(folder: Path) -> None:
    from lodfeat.learn.model import train
    from lodfeat.output.text import text_table

    _step(
        "1. From a graph to features to rules",
        "learn kitchen.ttl --type Dish --label diet --method binary-vector "
        "--layout nominal --report rules.html",
    )
    graph, dishes, diets = lodfeat.load(folder / "kitchen.ttl").target("Dish", label="diet")
    model = train(graph, dishes, diets, lodfeat.BinaryVector(graph, layout="nominal"))
    table = model.features.transform(dishes)
    shown = table[DISH_FEATURES].assign(diet=diets)
    shown.insert(0, "dish", dishes["entity"].str.rpartition("/")[2])
    _say(
        f"{len(graph):,} triples give {table.shape[1]} features of {len(table)} dishes, such as:",
        text_table(list(shown), shown.head(4).itertuples(index=False)),
        f"Rules learned from them:\n{model}",
    )
    lodfeat.report(model, folder / "rules.html")


def _database_to_features(folder: Path) -> None:
    from lodfeat.output.text import text_table

    _step(
        "\n2. From a database to features",
        "extract shop --table customers --label churned --method aggregates "
        "-o customers.csv --report features.html",
    )
    graph, customers, churned = lodfeat.load(folder / "shop").target("customers", label="churned")
    features = lodfeat.Aggregates(graph).set_output(transform="pandas")
    table = features.fit_transform(customers, churned)
    shown = table[CUSTOMER_FEATURES].assign(churned=churned)
    _say(
        f"Joining tables gives {table.shape[1]} features of {len(table)} customers, "
        "each with its SQL, such as:",
        text_table(list(shown), shown.head(4).itertuples(index=False)),
    )
    lodfeat.report(features, folder / "features.html", table)


def _tables_to_report(folder: Path) -> None:
    from lodfeat.output import doss
    from lodfeat.output.reports.comparison import Comparison
    from lodfeat.sefnet import compare

    _step("\n3. From tables to a similarity report", "compare tables -o similarity.html")
    net = compare(folder / "tables")
    compared = Comparison(net)
    _say(doss.matrix_text(compared), doss.findings_text(compared))
    net.report(folder / "similarity.html")


def _new_folder() -> Path:
    """A folder that was not there before, so that nothing is overwritten."""
    for number in itertools.count(1):
        folder = Path("lodfeat-demo" if number == 1 else f"lodfeat-demo-{number}")
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            continue
        except OSError:  # Nothing may be written here.
            break
    return Path(tempfile.mkdtemp(prefix="lodfeat-demo-"))


def _step(title: str, command: str) -> None:
    typer.secho(title, bold=True)
    typer.secho(f"   $ lodfeat {command}", dim=True)


def _say(*paragraphs: str) -> None:
    typer.echo(textwrap.indent("\n" + "\n\n".join(paragraphs), "   "))
