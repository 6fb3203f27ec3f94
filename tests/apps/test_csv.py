"""Tables as people and spreadsheets save them."""

import csv
import io
from datetime import datetime, timedelta

import numpy as np
import pytest
from formats import columns_of, plain, types_of
from images import load
from python_package import sk

HEADER = ["name", "weight", "count", "seen", "ok"]
ROWS = [
    ["Zoë, the first", 1234.5, 3, datetime(2024, 1, 31, 14, 5), True],
    ['a "b"\nc', -0.25, 12000, datetime(2024, 2, 1), False],
    ["NA", None, -7, None, True],
    ["null", 2.125, 0, datetime(1999, 12, 3, 0, 30), False],
]
EPOCH = datetime(1970, 1, 1)
EXPECTED = {
    name: [
        (v - EPOCH) // timedelta(microseconds=1) if isinstance(v, datetime) else v for v in values
    ]
    for name, values in zip(HEADER, zip(*ROWS, strict=True), strict=True)
}
EXPECTED["seen"][2] = np.iinfo(np.int64).min


def table(number=str, time="%Y-%m-%d %H:%M:%S", gap="", truth=str, **dialect):
    def spell(value):
        if value is None:
            return gap
        spellers = {str: str, bool: truth, datetime: lambda v: v.strftime(time)}
        return spellers.get(type(value), number)(value)

    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n"} | dialect)
    writer.writerows([HEADER, *([*map(spell, row)] for row in ROWS)])
    return text.getvalue()


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


CLEAN = table()
FIRST_LINE, BODY = CLEAN.split("\n", 1)
VARIANTS = {
    "clean": CLEAN,
    "decimal commas": table(lambda v: str(v).replace(".", ","), delimiter=";"),
    "german thousands": table(german, "%d.%m.%Y %H:%M", delimiter=";"),
    "french thousands": table(lambda v: german(v).replace(".", "\u202f"), delimiter=";"),
    "semicolons and points": table(delimiter=";"),
    "thousands": table("{:,}".format),
    "money": table(lambda v: f"${v}" if v >= 0 else f"(${-v})"),
    "signs": table(lambda v: f"{v:+}".replace("-", "\u2212")),
    "tabs": table(delimiter="\t"),
    "bars": table(delimiter="|"),
    "crlf": table(lineterminator="\r\n"),
    "cr": table(lineterminator="\r"),
    "quoted": table(quoting=csv.QUOTE_ALL),
    "mark": "\ufeff" + CLEAN,
    "no last line end": CLEAN[:-1],
    "blank rows": f"\n\n{FIRST_LINE}\n\n,,,,\n  \n{BODY}\n,,,,\n\n",
    "title": "Birds, spring\n\n" + CLEAN,
    "padded title": "Birds,,,,\nBy,Ann,,,\n,,,,\n" + CLEAN,
    "excel hint": "sep=;\n" + table(delimiter=";"),
    "comments": "# one\n# two, three\n" + CLEAN,
    "spaced header": " name , weight,\u00a0count,seen ,ok\n" + BODY,
    "spaced numbers": table(" {} ".format),
    "trailing delimiters": table(lineterminator=",,\n"),
    "totals": CLEAN + "Total,1236.375,11996,,\n",
    "header again": CLEAN + FIRST_LINE + "\n",
    "iso": table(time="%Y-%m-%dT%H:%M:%S.000Z"),
    "american": table(time="%m/%d/%Y %I:%M %p"),
    "british": table(time="%d/%m/%y %H:%M"),
    "month names": table(time="%B %d, %Y %H:%M"),
    "capitals": table(truth=lambda v: str(v).upper()),
    **{
        f"gap {gap}": table(gap=gap)
        for gap in ["NA", "N/A", "NaN", "NULL", "None", "#N/A", "?", "-"]
    },
}


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return tmp_path / "data.csv"

    return write


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_spelling_gives_the_clean_values(variant, write):
    path = write(VARIANTS[variant])
    assert plain(columns_of(path)) == EXPECTED
    assert [*types_of(path).values()] == ["text", "float64", "int64", "datetime64[us]", "bool"]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_text_is_utf8_unless_it_is_said(encoding, write, stoker):
    path = write(CLEAN, encoding)
    line = 2 if encoding == "windows-1252" else 1
    assert f"not UTF-8 text, from line {line} on" in stoker.error("inspect", path)
    assert load(stoker, path, "--encoding", encoding)["name"].tolist() == EXPECTED["name"]
    assert "'klingon' is not known" in stoker.error("inspect", path, "--encoding", "klingon")


@pytest.mark.parametrize(
    ("text", "place", "flag", "expected"),
    [
        ("a;x\nu;1.234\nv;12\n", "row 2, column 'x'", "--decimal comma", [1234, 12]),
        ('a,x\n\nu,7\nv,"1,234"\n', "row 4, column 'x'", "--decimal point", [7, 1234]),
        (
            'x,a\n1.234,u\n2.345,u\n"1,5",u\n',
            "row 2, column 'x'",
            "--decimal comma",
            [1234, 2345, 1.5],
        ),
        ("x\n1/1/1970\n02/01/1970\n", "row 3, column 'x'", "--date-order dmy", [0, 864 * 10**8]),
        ("x\n1\n2\nlost\n4\n", "row 4, column 'x': 'lost'", "--missing lost", [1, 2, None, 4]),
        ("x\n1\n2\nlost\n4\n", "row 4, column 'x': 'lost'", "--text x", ["1", "2", "lost", "4"]),
        ("1.5,a\n2.5,b\n", "row 1", "--header-row 0 --columns x=column1", [1.5, 2.5]),
        ("a,x\nkg,m\n" + "1,2\n" * 3, "row 2, column 'a'", "--header-row 2 --columns x=m", [2] * 3),
    ],
)
def test_what_is_ambiguous_names_its_place_and_flag(text, place, flag, expected, write, stoker):
    message = stoker.run("inspect", write(text), status=1)[1].splitlines()[-1]
    assert place in message
    assert flag.split()[0] in message
    values = load(stoker, "data.csv", *flag.split())["x"]
    assert (
        plain((values.view(np.int64) if values.dtype.kind == "M" else values).tolist()) == expected
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no rows"),
        ("a,b\n", "a header, and no rows"),
        ("a,b\n1,2\n3,4\n\n5\n", "row 5 has 1 cells"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "row 4 has 3 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "row 3 opens a quote"),
        ("x\n" + "".join(f"{i}\n{i}.5\nunknown\n" for i in range(30)), "'unknown' is no number"),
        ("x\n2024-01-01\n2024-01-02\n2024-02-30\n2024-01-04\n", "'2024-02-30' is no date"),
        ("," * 100_001 + "\n", "100,000 columns"),
    ],
    ids=range(8),
)
def test_errors(text, message, write, stoker):
    assert message in stoker.error("inspect", write(text))


def test_a_late_fraction_widens_and_a_late_word_is_reported(write):
    text = "x\n" + "7\n" * 100_000
    assert sk.open(write(text + "1.5\n"))[100_000] == {"x": 1.5}
    with pytest.raises(sk.Error, match="row 100002, column 'x': 'seven'"):
        sk.open(write(text + "seven\n"))


def test_codes_and_mixed_columns_are_text(write, capsys):
    rows = [f"0{i}23,{10**20 + i},{i if i % 3 else f'PC {i}'},None" for i in range(9)]
    path = write("\n".join(["zip,id,ticket,word", *rows]))
    assert set(types_of(path).values()) == {"text"}
    assert "column 'ticket': 'PC 0' and 2 more are no number" in capsys.readouterr().err
    assert sk.open(path)[1] == {"zip": "0123", "id": str(10**20 + 1), "ticket": "1", "word": "None"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",a,a\n0,1,2\n", {"column1": [0], "a": [1], "a.1": [2]}),
        ("0,1\n5,6\n", {"0": [5], "1": [6]}),
        ("a\tb\nx\t1\t2\ny\t3\t4\n", {"column1": ["x", "y"], "a": [1, 3], "b": [2, 4]}),
        ("a,b\n1,2,\n3,4,\n", {"a": [1, 3], "b": [2, 4]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("a;b\n1,5;2,5\n", {"a": [1.5], "b": [2.5]}),
        ("a,b\nx;y,1\nz;w,2\n", {"a": ["x;y", "z;w"], "b": [1, 2]}),
        ("p,q\n12%,1e3\n0.5%,inf\n", {"p": [0.12, 0.005], "q": [1000, np.inf]}),
        ("t\n1970-01-01 02:00:00.5+01:00\n", {"t": [3_600_500_000]}),
    ],
)
def test_layouts(text, expected, write):
    assert columns_of(write(text)) == expected


@pytest.mark.parametrize("seed", range(12))
def test_random_text_comes_back_as_pythons_writer_had_it(seed, write):
    random = np.random.default_rng(seed)
    pieces = ["a", "é", "語", ",", ";", "\t", '"', "\n", "\r\n", " ", "word" * 50]
    rows = [
        [i, *("x" + "".join(random.choice(pieces, random.integers(9))) + "x" for _ in range(2))]
        for i in range(3000)
    ]
    text = io.StringIO()
    dialect = {"delimiter": ",;\t"[seed % 3], "lineterminator": ["\n", "\r\n"][seed % 2]}
    csv.writer(text, **dialect).writerows([["i", "a", "b"], *rows])
    assert [*map(list, zip(*columns_of(write(text.getvalue())).values(), strict=True))] == rows


def test_files_are_joined_by_name_and_typed_together(tmp_path, stoker):
    (tmp_path / "1.csv").write_text("a,Long Name\n1,x\n")
    (tmp_path / "2.csv").write_text("long_name;A\ny;2.5\n")
    assert columns_of(tmp_path) == {"a": [1, 2.5], "Long Name": ["x", "y"]}
    (tmp_path / "3.csv").write_text("a,other\n1,2\n")
    assert "3.csv has no column 'Long Name'" in stoker.error("inspect", tmp_path)


def test_inspect_counts_what_is_missing(write, stoker):
    fields = stoker.json("inspect", write(CLEAN))["fields"]
    assert [field["missing"] for field in fields] == [0, 1, 0, 1, 0]
