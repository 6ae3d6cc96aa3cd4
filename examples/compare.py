"""From a folder of tables to a report on how alike they are, and one of its charts alone."""

import lodfeat
from lodfeat.sefnet import compare

net = compare(lodfeat.example_path("tables"))  # For your own field, add ontology="hp.obo.gz".
print(net.doss().round(2))

net.report("similarity.html")
lodfeat.chart(net, "tree", "clinic", "heart_study").write_html("tree.html")
print("Wrote similarity.html and tree.html.")
