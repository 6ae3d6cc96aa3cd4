"""Taking names apart into words, so that different spellings of one name come out the same."""

import html
import re

import polars as pl

STOP_WORDS = re.findall(
    r"\w+",
    "an and any are as at by for from had has have in is of on or other the to was were with "
    "whether nos specified unspecified",
)
# Words that everyday speech uses for one another, though an ontology seldom lists them all.
INTERCHANGEABLE = [
    "disease disorder condition illness problem",
    "measurement level score value amount",
    "injury trauma",
    "number count",
]
# British spellings and plurals. The result need not be a word, as long as both forms reach it.
_ENDINGS = [
    (r"(.)[ao]e(..)", "${1}e${2}"),
    (r"^oe|oe(a)$", "e${1}"),
    (r"(..)ies$", "${1}y"),
    (r"(ss|x|ch|sh)es$", "${1}"),
    (r"(..[^sui])s$", "${1}"),
    (r"(...)ae$", "${1}a"),
    (r"(...)our", "${1}or"),
    (r"(..[tb])re$", "${1}er"),
    (r"(...)is(e|ed|ation)$", "${1}iz${2}"),
]
_UNIT = (
    r"(?:[kmcdµunp]?(?:g|l|m|mol)|mm ?hg|i?u|meq|bpm|lbs?|oz|ft|mph|kmh|kwh|kcal|usd|eur|gbp|pct|"
    r"(?:kilo|centi|milli)?(?:met(?:er|re)|gram)s?|feet|inches|miles|pounds|dollars|euros|"
    r"celsius|fahrenheit)[23²³]?"
)
_SPAN = r"(?:years|months|weeks|days|hours|minutes|seconds|percent)"
_TRAILING_UNIT = re.compile(
    rf"(?i)(?<=\w\w)(?:[ _]in[ _]{_SPAN}|(?:[ _]in)?(?:[ _/,]+(?:per[ _])?{_UNIT})+)$"
)
_ASIDE = re.compile(r"(?i)\([^()]*\)|\[[^\[\]]*\]|\b(?<=.)(?:not|except|excluding)\b.*")

ABBREVIATIONS = dict(
    pair.split("=")
    for pair in """
    acct=account, addr=address, amt=amount, avg=average, bal=balance, cat=category, cd=code,
    cnt=count, ctry=country, cust=customer, dept=department, desc=description, dist=distance,
    dob=date of birth, dod=date of death, dt=date, dur=duration, edu=education, emp=employee,
    fname=first name, freq=frequency, gdp=gross domestic product, hh=household, hrs=hours,
    ht=height, id=identifier, lat=latitude, len=length, lname=last name, lng=longitude,
    loc=location, lon=longitude, lvl=level, max=maximum, min=minimum, mpg=miles per gallon,
    n=number, nb=number, nbr=number, no=number, nr=number, num=number, org=organisation,
    pct=percentage, percent=percentage, pmt=payment, pop=population, prev=previous, qty=quantity,
    tel=telephone, temp=temperature, tot=total, ts=timestamp, txn=transaction, vol=volume,
    wt=weight, yob=year of birth, yr=year, yrs=years,
    alb=albumin, alk=alkaline, alp=alkaline phosphatase, alt=alanine aminotransferase,
    ast=aspartate aminotransferase, bili=bilirubin, bmi=body mass index, bp=blood pressure,
    bun=blood urea nitrogen, cad=coronary artery disease, chd=coronary heart disease,
    chf=congestive heart failure, chol=cholesterol, cigs=cigarettes, ckd=chronic kidney disease,
    copd=chronic obstructive pulmonary disease, creat=creatinine, crp=c reactive protein,
    cvd=cardiovascular disease, dbp=diastolic blood pressure, dia=diastolic, dx=diagnosis,
    ecg=electrocardiogram, ekg=electrocardiogram, fbs=fasting blood sugar,
    gfr=glomerular filtration rate, ggt=gamma glutamyl transferase, gluc=glucose, hb=hemoglobin,
    hct=hematocrit, hdl=high density lipoprotein, hgb=hemoglobin, hr=heart rate, htn=hypertension,
    hx=history, icu=intensive care unit, inr=international normalized ratio,
    ldh=lactate dehydrogenase, ldl=low density lipoprotein, los=length of stay,
    mch=mean corpuscular hemoglobin, mchc=mean corpuscular hemoglobin concentration,
    mcv=mean corpuscular volume, meds=medication, plt=platelet count, rbc=red blood cell,
    rdw=red cell distribution width, resp=respiratory, rx=prescription,
    sbp=systolic blood pressure, sys=systolic, tsh=thyroid stimulating hormone,
    wbc=white blood cell
    """.strip()
    .replace(",\n    ", ", ")
    .split(", ")
)


def split(text: pl.Expr) -> pl.Expr:
    """The words and numbers of a text, in lower case and without accents.

    >>> pl.select(split(pl.lit("maxBPMeds_2 Sjögren's"))).item().to_list()
    ['max', 'bp', 'meds', '2', 'sjogren']
    """
    return (
        text.str.normalize("NFKD")
        .str.replace_all(r"[\u0300-\u036f]|['’]s\b", "")
        .str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        .str.replace_all(r"(\p{Lu})(\p{Lu}\p{Ll}{2})", "$1 $2")
        .str.to_lowercase()
        .str.extract_all(r"[\p{L}\p{M}]+|\d+")
    )


def stem(word: pl.Expr) -> pl.Expr:
    """
    >>> pl.DataFrame({"w": ["tumours", "anaemia"]}).select(stem(pl.col("w")))["w"].to_list()
    ['tumor', 'anemia']
    """
    for pattern, replacement in _ENDINGS:
        word = word.str.replace(pattern, replacement)
    return word


def tidy(text: str) -> str:
    """A header without its HTML entities, footnote marks and runs of space."""
    return " ".join(re.sub(r"\[\d+\]", " ", html.unescape(text)).split())


def without_asides(text: str) -> str:
    """A name without its unit, what is in brackets and what it rules out.

    >>> without_asides("glucose_mg_dl"), without_asides("Age in years (at entry)")
    ('glucose', 'Age')
    """
    outside = " ".join(_ASIDE.sub(" ", text).split())
    return _TRAILING_UNIT.sub("", outside) or text
