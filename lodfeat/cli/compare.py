"""`lodfeat compare`: how alike tables are, by what their columns mean."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lodfeat.cli.annotate import AnnotatorOptions
from lodfeat.cli.options import Text, Texts, text
from lodfeat.errors import LodfeatError, listing
from lodfeat.files import check_folder


def compare(
    sources: Annotated[
        list[Path],
        Argument(
            help="Tables, annotation files, folders of those, or a saved net.", metavar="SOURCE..."
        ),
    ],
    settings: AnnotatorOptions,
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="The report as .html, or the DOSS matrix as .csv or .json. Repeatable.",
            metavar="FILE",
        ),
    ] = None,
    dictionary: Annotated[
        Texts,
        text("A table's data dictionary. Repeatable. [default: NAME.dictionary.csv]", "NAME=FILE"),
    ] = None,
    annotations: Annotated[
        Texts, text("A table's reviewed terms. Repeatable. [default: NAME.terms.csv]", "NAME=FILE")
    ] = None,
    similarities: Annotated[
        Path | None, text("A matrix of term similarities, in place of an ontology.", "FILE")
    ] = None,
    measure: Annotated[
        Text, text("tversky, paper, jaccard, dice, wu-palmer, resnik or lin. [default: tversky]")
    ] = None,
    alpha: Annotated[float | None, text("The first weight of tversky or paper.", "X")] = None,
    beta: Annotated[float | None, text("The second weight of tversky or paper.", "X")] = None,
    h: Annotated[
        str,
        Option(
            "--h",
            help="What sums up the columns' matches: mean, median, min or max.",
            metavar="NAME",
        ),
    ] = "mean",
    projection: Annotated[
        str, Option(help="For the map: tsne, or umap (an extra).", metavar="NAME")
    ] = "tsne",
    save: Annotated[Path | None, text("Save the net as JSON, to compare it again.", "FILE")] = None,
) -> None:
    """Tell how alike tables are by what their columns mean, and write a report.

    \b
    lodfeat compare pima.csv heart.csv ilpd.csv --ontology cmo.obo.gz -o report.html
    lodfeat compare annotations/ --similarities terms.csv -o doss.csv
    """
    from lodfeat import sefnet
    from lodfeat.output import doss
    from lodfeat.output.reports.comparison import Comparison
    from lodfeat.sefnet.collection import files_read

    outputs = output or []
    doss.check_outputs(outputs, h, projection)
    if save:
        check_folder(save)
    companions = {"dictionary": _by_name(dictionary), "annotations": _by_name(annotations)}
    inputs = [*files_read(sources), *(settings.ontology or []), *filter(None, [similarities])]
    inputs += [path for given in companions.values() for path in given.values()]
    read = {path.resolve() for path in inputs}
    # A net may be saved over itself, since it then holds all that it did.
    for path in outputs + (
        [save] if save and not (save in sources and save.suffix == ".json") else []
    ):
        if path.resolve() in read:
            raise LodfeatError(f"{path} is also an input. Write to another name or folder.")
    net = sefnet.compare(
        sources,
        settings.annotator() if settings.are_given() else None,
        similarities=similarities,
        measure=measure,
        alpha=alpha,
        beta=beta,
        **companions,
    )
    if len(net) + len(net.uncompared) < 2:
        raise LodfeatError("There is only one dataset. Give two or more to compare.")
    compared = Comparison(net, h)
    for path in outputs:
        doss.write(compared, path, projection)
    if save:
        net.save(save)
    typer.echo(doss.as_text(compared))
    written = [*outputs, *filter(None, [save])]
    typer.echo(
        f"\nWrote {listing(written)}." if written else "\nAdd -o report.html to see why.", err=True
    )


def _by_name(pairs: Texts) -> dict[str, Path]:
    """`NAME=FILE`, or a file whose name starts with its dataset's and a dot."""
    named = {}
    for pair in pairs or []:
        name, _, path = (
            ("", "", pair) if Path(pair).exists() or "=" not in pair else pair.partition("=")
        )
        named[name or Path(path).name.partition(".")[0]] = Path(path)
    return named
