"""Which of three tables are about the same things, and through which columns?"""

from pathlib import Path

from lodfeat.sefnet import SeFNet

data = Path(__file__).parent / "data"

net = SeFNet()  # With no ontology given, the starter ontology.
net.add("clinic", data / "clinic.csv", dictionary=data / "clinic.dictionary.csv")
net.add("screening", data / "screening.csv")
net.add("lending", data / "lending.csv")

print(net.doss().round(2), net.coverage().round(2), sep="\n\n", end="\n\n")

nearest = net.nearest("clinic").index[0]
print(f"The columns of clinic, and their best matches in {nearest}:")
matches = net.matches("clinic", nearest)
print(matches[["column", "match", "similarity", "ancestor_label"]].round(2).to_string(index=False))
