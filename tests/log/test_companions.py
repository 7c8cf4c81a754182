import pandas as pd
import pytest

from shillscan.errors import InputError
from shillscan.log import read_items, read_labels, read_user_attributes, read_users


@pytest.mark.parametrize(
    "text",
    [
        "user\n007\nAl Bo\n7\n",
        "007\nAl Bo\n\n7\n007\n",
        "Our audience\n\nUser ID\r\n007\r\nAl Bo\r\n7",
        "target_user\n007\nAl Bo\n7\n",
        "segment;user\na;007\nb;Al Bo\nc;7\n",
    ],
)
def test_an_audience(text, write):
    assert read_users(write(text)) == ["007", "Al Bo", "7"]


def test_an_audience_from_python():
    for source in ([3, 1.0, "x"], pd.Series([3, 1, "x"]), pd.DataFrame({"user": [3, 1, "x"]})):
        assert read_users(source) == ["3", "1", "x"]


@pytest.mark.parametrize(
    "text",
    [
        "user,label\n007,1\nb,0\nc,\n",
        "007\t1\nb\t0\n",
        "is_fake;note;userId\nTRUE;x;007\n0,0;y;b\n",
    ],
)
def test_labels(text, write):
    assert read_labels(write(text)) == {"007": 1, "b": 0}


def test_labels_and_audiences_from_python():
    for source in ({7: 1, "b": 0}, pd.Series({7: True, "b": False})):
        assert read_labels(source) == {"7": 1, "b": 0}
    assert read_users({"b", 7}) == ["7", "b"]


def test_doubts_about_these_files_are_logged(write, caplog):
    read_items(write("item,title\n1.0,Up\n"))
    assert "won't match '1'" in caplog.text


MOVIELENS = {
    "1m": '1::Misérables, Les::Drama|Sci-Fi\n2::"Up" 2: More::(no genres listed)\n'.encode(
        "latin-1"
    ),
    "latest": 'movieId,title,genres\n1,"Misérables, Les",Drama|Sci-Fi\n2,"""Up"" 2: More",\n',
    "100k": f"1|Misérables, Les|01-Jan-1995||url{'|0' * 8}|1{'|0' * 6}|1|0|0|0\n"
    f'2|"Up" 2: More|||url|1{"|0" * 18}\n',
    "recbole": "item_id:token\tmovie_title:token_seq\tclass:token_seq\n"
    '1\tMisérables, Les\tDrama Sci-Fi\n2\t"Up" 2: More\tunknown\n',
    "two ids": 'movie_id,item,title,genres\n8,1,"Misérables, Les","Drama, Sci-Fi"\n'
    '9,2,"""Up"" 2: More",\n',
    "amazon": '{"asin": "1", "title": "Misérables, Les", "categories": [["Drama", "Sci-Fi"]]}\n'
    '{"asin": "2", "title": "\\"Up\\" 2: More", "categories": []}\n',
    "a row a category": "item;name;category\n1;Misérables, Les;Drama\n1;Misérables, Les;Sci-Fi\n"
    '2;"""Up"" 2: More";\n',
}


@pytest.mark.parametrize("edition", MOVIELENS)
def test_items(edition, write):
    catalogue = read_items(write(MOVIELENS[edition]))
    assert catalogue.ids.tolist() == ["1", "2"]
    assert catalogue.titles == {"1": "Misérables, Les", "2": '"Up" 2: More'}
    assert catalogue.categories == {"1": ("Drama", "Sci-Fi")}


def test_categories_as_lists(tmp_path):
    frame = pd.DataFrame({"item": [1], "genres": [["Children's", "War"]]})
    frame.to_csv(tmp_path / "items.csv")
    frame.to_parquet(tmp_path / "items.parquet")
    for source in (frame, tmp_path / "items.csv", tmp_path / "items.parquet"):
        assert read_items(source).categories == {"1": ("Children's", "War")}


@pytest.mark.parametrize(
    "text",
    [
        "1::F::24::10::02139\n",
        "1|24|F|10|02139\n",
        "user_id:token\tage:token\tgender:token\toccupation:token\tzip_code:token\n1\t24\tF\t10\t02139",
        "About,Us,,,\nuser,age,gender,occupation,zip_code\n1,24,F,10,02139\n",
        "age,gender,userId,occupation,zip_code\n24,F,1,10,02139\n",
    ],
)
def test_user_attributes(text, write):
    expected = {"age": "24", "gender": "F", "occupation": "10", "zip_code": "02139"}
    assert read_user_attributes(write(text)).to_dict("index") == {"1": expected}


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_users, "user\n", "lists no users"),
        (read_users, "1,2,3\n", "one user a line"),
        (read_labels, "user,label\na,1\nb,-1\n", "line 3.*'-1' isn't 1"),
        (read_labels, "user,label\na,1\na,0\n", "line 3.*both 0 and 1"),
        (read_labels, "user,label\na,1\n,0\n", "line 3.*user is missing"),
        (read_labels, "user,genuine\na,1\n", "needs the columns user and label"),
        (read_labels, "label\n1\n", "needs the columns user and label"),
        (read_items, "sku,asin,title\n1,2,x\n", "'sku'.*'asin'"),
        (read_user_attributes, "user,age\n1,20\n1,30\n", "line 3.*listed again"),
        (read_user_attributes, "1,20\n2,30\n", "needs a header"),
    ],
)
def test_bad_files(reader, text, message, write):
    with pytest.raises(InputError, match=message):
        reader(write(text))
