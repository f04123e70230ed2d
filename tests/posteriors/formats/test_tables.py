import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posteriors import InputError, read_table, write_table
from posteriors.formats import delimited

CLEAN = {"firm": ["A b", "None", "c"], "year": [1990, 1991, 1992], "sales": [1234.5, -0.25, 3.0]}


@pytest.fixture
def read(tmp_path):
    def read(text, /, *arguments, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, *arguments, **options)

    return read


BODY = "firm,year,sales\nA b,1990,1234.5\nNone,1991,-0.25\nc,1992,3\n"


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "\ufeff" + BODY.replace("\n", "\r\n"),
        BODY.replace("\n", "\r").rstrip(),
        BODY.replace(",", "\t"),
        BODY.replace(",", ";"),
        BODY.replace(",", " , "),
        BODY.replace(",", ";").replace(".", ","),
        BODY.replace(",", "\t").replace(".", ",").replace("1234", "1.234"),
        BODY.replace("1234.5", '"1,234.5"').replace("-", "\u2212"),
        BODY.replace("\n", ",\n") + ",,,\n",
        BODY.replace("\nNone", "\n\n  \n,,\nNone"),
        "Sales, by firm\n\n" + BODY,
        "Sales,,\nSource:,survey,\n,,\n" + BODY,
        "# made in 2024, by hand, for us\nsep=,\n" + BODY,
        '"firm" "year" "sales"\n"A b" 1990 1234.5\n"None" 1991 -0.25\n"c" 1992 3\n',
    ],
)
def test_files_as_people_save_them(read, text):
    table = read(text)
    assert table.to_dict("list") == CLEAN
    assert [dtype.kind for dtype in table.dtypes] == ["O", "i", "f"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("1.5,2\n3,4\n", "line 1 holds numbers"),
        ("x\n1,5\n2,5\n", "holds numbers"),
        ("a,a\n1,2\n", "more than once"),
        ("a,b\n1,2\n3,4\n5", "line 4 has 1 cell.*cut short"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cell"),
        ("a,b\n1,2\n\n3,about 4\n5,6\n", r"'about 4' in column 'b' \(.*t.csv, line 4\)"),
        ("a,b\nkg,m\n1,2\n3,4\n", "'kg'.*line 2"),
        ("a,b\n1,5%\n2,6%\n", "'5%'"),
        ("a,b\nx,2\ny,3\nTotal,5\n", "line 4 is a 'Total' row"),
        ("a;b\n1.234;2\n5.678;3\n", "thousands separator"),
        ('a,b\n"1,234",2\n"5,678",3\n', "thousands separator"),
        ("a;b\n1.5;2,5\n", "decimal point, but"),
        ('a,b\n1,"x\n2,y\n', "line 2 opens a quotation"),
        ("a,b\n1,é\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_doubtful_files_are_refused_with_the_place(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_options_settle_what_the_file_does_not(read):
    assert read("a;b\n1.234;2\n", decimal=",")["a"][0] == 1234
    assert read("a;b\n1.234;2\n", decimal=".")["a"][0] == 1.234
    assert read("a,b\n007,1\nNA,2\n", text="A")["a"].tolist() == ["007", "NA"]
    assert read("0.1,0.9\n1,2\n", header=1).columns.tolist() == ["0.1", "0.9"]
    assert read("a\né\n".encode("cp1252"), encoding="cp1252")["a"][0] == "é"


def test_columns_are_matched_loosely_and_the_rest_ignored(read):
    table = read('Y ,x,junk\n1,"a,\nb",2\n3,c,oops\n', ["x", "y"])
    assert table.to_dict("list") == {"x": ["a,\nb", "c"], "y": [1, 3]}
    with pytest.raises(InputError, match="nearest are sales"):
        read(BODY, "sale")


@pytest.mark.parametrize("columns", [None, ["y", "x"]])
@pytest.mark.parametrize("block", [1, 500, 2**20])
def test_long_files_agree_with_pandas(read, tmp_path, monkeypatch, columns, block):
    monkeypatch.setattr(delimited, "BLOCK", block)
    odd = {60: '"a,\nb"', 90: '"é ""c"""', 91: "", 150: '"\n\n\nd"'}
    rows = [f"{i},{odd.get(i, 'e')},{i / 7}\n" + "\n" * (i == 120) for i in range(200)]
    text = "x,word,y\n" + "".join(rows)
    table = read(text, columns)
    expected = pd.read_csv(tmp_path / "t.csv")[table.columns]
    if columns is None:
        expected["word"] = expected["word"].str.strip()
    pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    with pytest.raises(InputError, match=r"'oops' in column 'x'.*line 187"):
        read(text.replace("\n180,", "\noops,"), columns)
    with pytest.raises(InputError, match="line 187 has 2 cell"):
        read(text.replace("\n180,", "\n"), columns)


def test_gaps_are_missing_values(read):
    table = read("a,b\n1,x\n,y\nNA,\n.,z\n5,z\n6,z\n")
    assert table["a"].isna().tolist() == [False, True, True, True, False, False]
    assert table["b"].isna().sum() == 1


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-02-01"),
        ("2024/1/31", "2024/2/1"),
        ("31/01/2024", "01/02/2024"),
        ("1/31/24", "2/1/24"),
        ("31.01.2024", "01.02.2024"),
        ("31 Jan 2024", "1-Feb-24"),
        ("20240131", "20240201"),
        ("2024-01-31 00:00:00-05:00", "2024-02-01T00:00:00+09:00"),
        ("1/31/2024 12:00 AM", "2/1/2024 12:00 AM"),
    ],
)
def test_dates(read, cells):
    table = read("day,x\n{},1\n{},2\n".format(*cells), dates="Day")
    assert table["day"].tolist() == [pd.Timestamp(2024, 1, 31), pd.Timestamp(2024, 2, 1)]


def test_the_order_of_day_and_month_is_never_guessed(read):
    text = "day,x\n01/02/2024,1\n01/03/2024,2\n"
    with pytest.raises(InputError, match=r"line 2.*day or the month first"):
        read(text, dates=True)
    assert read(text, dates=True, dayfirst=True)["day"].dt.month.tolist() == [2, 3]
    assert read(text, dates=True, dayfirst=False)["day"].dt.month.tolist() == [1, 1]
    for other in ("01/31/2024", "30/02/2024", "soon"):
        with pytest.raises(InputError, match=r"line 3.*not a date"):
            read(f"day,x\n31/01/2024,1\n{other},2\n", dates="day")
    with pytest.raises(InputError, match="not a date"):
        read("day,x\n45322,1\n", dates="day")


@pytest.mark.parametrize("suffix", [".csv", ".TSV", ".csv.gz", ".parquet", ".xlsx"])
def test_tables_come_back_and_text_stays_text(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "=1+1": ["=2+2", "'=x", "-a"],
            "x": [0.1, -2.5, np.nan],
            "ok": [True, False, True],
            "day": pd.to_datetime(["2024-01-31", "2024-02-01", "2024-02-02"]),
        }
    )
    if suffix == ".xlsx":
        frame.loc[1, "=1+1"] = "@x"
    path = tmp_path / f"t{suffix}"
    write_table(frame, path)
    pd.testing.assert_frame_equal(read_table(path, dates=True), frame, check_dtype=False)
    if suffix == ".xlsx":
        assert openpyxl.load_workbook(path).active["A2"].data_type == "s"
    elif suffix == ".csv.gz":
        assert gzip.decompress(path.read_bytes()).startswith(b"'=1+1,x,ok,day\n'=2+2,0.1,")


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=5))
def test_numbers_come_back_to_the_last_bit(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "bits.csv"
    write_table(pd.DataFrame({"x": values}), path)
    assert read_table(path)["x"].tolist() == values


def test_workbook_with_a_cover_and_a_table_away_from_the_corner(tmp_path):
    path, clean = tmp_path / "t.xlsx", pd.DataFrame(CLEAN)
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"Read me": ["Sales by firm"]}).to_excel(writer, sheet_name="a", index=False)
        clean.to_excel(writer, sheet_name="b", index=False, startrow=2, startcol=1)
    assert read_table(path).to_dict("list") == CLEAN
    with pd.ExcelWriter(path, mode="a") as writer:
        clean.head(2).to_excel(writer, sheet_name="c", index=False)
    with pytest.raises(InputError, match="sheets b, c"):
        read_table(path)
    assert len(read_table(path, sheet="C")) == 2


def test_an_interrupted_write_leaves_the_earlier_file(tmp_path):
    class Interrupting:
        def __str__(self):
            raise KeyboardInterrupt

    path = tmp_path / "t.csv"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_table(pd.DataFrame({"x": [1, Interrupting()]}), path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("t.csv", "earlier")]
