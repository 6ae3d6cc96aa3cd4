import typer

SHOWN = [
    "cuisine",
    "minutes",
    "ingredient = Tomato",
    "ingredient/group = Meat",
    "ingredient/group = Dairy",
]


def demo() -> None:
    """Turn a small built-in graph into a table of features."""
    import lodfeat
    from lodfeat.output.text import text_table

    path = lodfeat.example_path("kitchen.ttl")
    graph, dishes, diets = lodfeat.load(path).target("Dish", label="diet")
    table = lodfeat.BinaryVector(graph, depth=2, layout="nominal").fit_transform(dishes)
    typer.echo(f"A graph of dishes and their ingredients: {len(graph):,} triples.")
    typer.echo(
        f"Two steps from each of {len(table)} dishes give {table.shape[1]} features. Some of "
        "them:\n"
    )
    shown = table[SHOWN].assign(diet=diets)
    shown.insert(0, "dish", dishes["entity"].str.rpartition("/")[2])
    typer.echo(text_table(list(shown.columns), shown.itertuples(index=False), most=10))
    typer.echo(
        f"\nTo write the whole table:\n  lodfeat extract {path} --type Dish --label diet --method "
        "binary-vector -o dishes.csv"
    )
