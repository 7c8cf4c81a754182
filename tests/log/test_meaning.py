"""Columns, ids, ratings, events and repeats."""

import json

import pandas as pd
import pytest

from shillscan.api.inspect import inspect
from shillscan.cli.inspect import inspect as inspect_command
from shillscan.cli.reading import ReadOptions
from shillscan.errors import InputError
from shillscan.log import Scale, read_held_out, read_log


def rated(ratings, name="rating"):
    return f"user;item;{name}\n" + "".join(f"u{n};i{n};{r}\n" for n, r in enumerate(ratings))


@pytest.mark.parametrize(
    "header",
    [
        "id,movieId,note,RATING,userId,timestamp",
        "row,ISBN,Title,Book-Rating,User-ID,Date",
        "order_id,product_id,product_name,stars,customer_id,created_at",
        ",asin,reviewerName,overall,reviewerID,unixReviewTime",
        "review_id,business_id,text,Score,User Id,ts",
    ],
)
def test_usual_names_among_other_columns(header, write, rows):
    log = read_log(write(f"{header}\n100,i,x,4,u,1700000000\n"))
    assert rows(log) == [("u", "i", 4, "2023-11-14T22:13:20")]


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        (
            "user_id,item,customer_id\nx,i,u\n",
            "'user_id'.*'customer_id'.*--user-col",
            {"user_col": 3},
        ),
        ("user,movie,sku\nu,i,x\n", "'movie'.*'sku'.*--item-col", {"item_col": "Movie"}),
        (
            "user,item,stars,score\nu,i,4,9\n",
            "'stars'.*'score'.*--rating-col",
            {"rating_col": "none"},
        ),
        ("u,i,3,2\nv,i,5,4\n", "column 3 or column 4.*--rating-col", {"rating_col": "4"}),
        (
            "was,wer,note\ni,u,4\n",
            "--user-col and --item-col",
            {"user_col": "wer", "item_col": "was"},
        ),
        ("u,2020-01-01,i\n", "--user-col and --item-col", {"item_col": 3}),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(text, message, options, write, rows):
    with pytest.raises(InputError, match=message):
        read_log(write(text))
    assert rows(read_log(write(text), **options))[0][:2] == ("u", "i")


def test_without_a_header_no_row_is_lost(write, rows):
    assert rows(read_log(write("alice,book\nbob,pen\n"))) == [("alice", "book"), ("bob", "pen")]
    assert len(read_log(write("abc,x,5\n1,2,4\n3,4,1\n"))) == 3
    assert len(read_log(write("#1,2,5\n1,2,4\n3,4,1\n"))) == 3


def test_without_a_header_columns_are_told_by_content(write, rows):
    assert rows(read_log(write("1,2,1700000000\n"))) == [("1", "2", "2023-11-14T22:13:20")]
    labelled = read_log(write("1 2 5.0 -1 2011-06-08\n2 2 3.0 1 2011-06-09\n"))
    assert rows(labelled)[0] == ("1", "2", 5, "2011-06-08T00:00:00")
    assert "Not used: column 4." in labelled.reading.lines()


@pytest.mark.parametrize(
    ("column", "option"),
    [("4", "--rating-col"), ("2024-01-05", "--time-col"), ("refund", "--event-col")],
)
def test_a_column_that_may_matter_is_pointed_out(column, option, write):
    path = write(f"user,item,xyz\nu,i,{column}\nv,i,{column.replace('refund', 'view')}\n")
    assert option in read_log(path).reading.warnings[0]
    assert not read_log(path, **{option[2:].replace("-", "_"): "none"}).reading.warnings


def test_ids_keep_their_spelling_and_are_sorted(write):
    late = ["007", "7", "1e3", "1000", "7.0", "NA", "null", "abc"]
    text = "user,item\n" + "1,1\n" * 30_000 + "".join(f"{id_},1\n" for id_ in late)
    assert read_log(write(text)).user_ids.tolist() == sorted(["1", *late])
    objects = pd.DataFrame({"user": [1] * 30_000 + late, "item": 1})
    assert read_log(objects).user_ids.tolist() == sorted(["1", *late])


def test_ids_match_whatever_their_type(write):
    big = 2**63 + 1
    sources = [
        pd.DataFrame({"user": [7.0, None], "item": [big, 1]}),
        write(f'{{"user": 7.0, "item": {big}}}', "log.jsonl"),
        write(f"user,item\n 7 ,{big}\n"),
    ]
    for log in map(read_log, sources):
        assert (log.user_ids.tolist(), log.item_ids.tolist()) == (["7"], [str(big)])


def test_ids_that_lost_digits(write):
    with pytest.raises(InputError, match="lose digits"):
        read_log(pd.DataFrame({"user": [2.0**60], "item": [1]}))
    assert "rounded" in read_log(write("user,item\n1.23457E+11,a\n")).reading.warnings[0]


@pytest.mark.parametrize("nobody", ["", " ", '""', "NULL", "\\N", "NA"])
def test_every_row_is_used_or_counted(nobody, write, rows):
    log = read_log(write(f"user,item,rating\n1,a,5\n{nobody},b,x\n2,,4\nuser,item,rating\n3,c,1\n"))
    assert rows(log) == [("1", "a", 5), ("3", "c", 1)]
    assert (log.user_ids.tolist(), log.item_ids.tolist()) == (["1", "3"], ["a", "c"])
    assert log.reading.rows == 5
    assert log.reading.skipped == {"no user": 1, "no item": 1, "repeated header": 1}
    assert "Skipped 3 of 5 rows" in log.reading.warnings[0]


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        ([1, 3, 5], Scale(1, 5, 1, 3)),
        ([4, 5], Scale(1, 5, 1, 3)),
        ([1, 2], Scale(1, 5, 1, 3)),
        (["0,5", 3, 5], Scale(0.5, 5, 0.5, 3)),
        ([0.5, 4] * 50, Scale(0.5, 4, 0.5, 2.5)),
        ([0, 2, 5], Scale(0, 5, 1, 3)),
        ([0, 7, 10], Scale(0, 10, 1, 5)),
        ([2, 7, 10], Scale(1, 10, 1, 6)),
        ([-9.95, 0, 8.21], Scale(-10, 10, 0, 0)),
        ([-1, 1], Scale(-1, 1, 1, 0)),
        ([0, 1], Scale(0, 1, 1, 0)),
        (["TRUE", "false"], Scale(0, 1, 1, 0)),
        ([20, 60, 95], Scale(0, 100, 1, 50)),
        ([1, 1, 2, 7, 350], Scale(1, 350, 1, 0)),
        ([1, 1], None),
        (["", "NA"], None),
    ],
)
def test_the_scale_and_like_rule_follow_the_ratings(ratings, scale, write):
    assert read_log(write(rated(ratings))).scale == scale


def test_play_counts_are_all_likes(write):
    assert read_log(write(rated([1, 2, 5], "plays"))).liked.all()
    log = read_log(write(rated([0, "1,234", 5], "play_count")))
    assert (log.ratings.tolist(), log.liked.tolist()) == ([0, 1234, 5], [False, True, True])


def test_a_zero_is_not_a_missing_rating(write, rows):
    log = read_log(write(rated([0, "", 9, 5])))
    assert [row[2] for row in rows(log)] == [0, None, 9, 5]
    assert log.liked.tolist() == [False, True, True, False]


def test_the_rule_can_be_set_and_is_printed(write):
    log = read_log(write(rated([2, 3, 5])), scale=(0, 10), like_above=2)
    assert (log.scale, log.liked.tolist()) == (Scale(0, 10, 1, 2), [False, True, True])
    assert "Likes: ratings above 2, on a scale of 0 to 10." in log.reading.lines()


@pytest.mark.parametrize("stray", [55, -1, 99])
def test_a_stray_rating_does_not_change_the_scale(stray, write):
    path = write(rated([1, 2, 3, 4, 5] * 4 + [stray]))
    with pytest.raises(InputError, match=f"line 22, column 3 .*'{stray}'.*--scale"):
        read_log(path)
    assert read_log(path, scale=(-1, 99)).ratings[-1] == stray


def test_held_out_rows_take_the_main_rule(write):
    main = read_log(write(rated([0, 7, 10])))
    held_out = read_held_out(write(rated([4, 5]), "test.csv"), main)
    assert held_out.scale == main.scale
    assert not held_out.liked.any()
    assert not read_held_out(read_log(write(rated([4, 5]))), main).liked.any()
    assert read_held_out(write(rated([1, 1])), main).ratings.tolist() == [1, 1]
    with pytest.raises(InputError, match="outside the scale of 0 to 10"):
        read_held_out(write(rated([11])), main)
    assert "No user is in" in read_held_out(write("user,item\nx,i0\n"), main).reading.warnings[0]


EVENTS = """visitorid,itemid,event,timestamp
u,seen,view,1700000001
u,kept,view,1700000003
u,kept,Purchase,1700000002
u,sent back,purchase,1700000004
u,sent back,refund,1700000005
u,sent back,view,1700000006
u,basket,cart,1700000007
"""


def test_the_user_says_which_events_are_likes(write):
    log = read_log(write(EVENTS), like_events="purchase, cart")
    assert log.item_ids[log.likes.indices].tolist() == ["basket", "kept"]
    assert (len(log), log.reading.warnings) == (7, [])
    assert read_held_out(write(EVENTS), log).likes.nnz == 2


def test_only_events_that_take_something_back_undo_a_like(write):
    later = ["share", "", "remove_from_cart", "Order Cancelled", "review,2"]
    text = "user,item,event,rating\n" + "".join(
        f"u,{n},Place order.,\nu,{n},{event}{',' * (',' not in event)}\n"
        for n, event in enumerate(later)
    )
    log = read_log(write(text), like_events="place_order")
    assert log.likes.indices.tolist() == [0, 1, 2]
    assert log.reading.like_rule.endswith("a later 'order cancelled' undoes one")
    carts = write("user,item,event\nu,a,cart\nu,a,remove_from_cart\nu,b,cart\n")
    assert read_log(carts, like_events="cart").likes.indices.tolist() == [1]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("user,item\n100000,a\n1e+05,b\n", "'1e+05' looks rounded"),
        ("u1\t1,2,3\nu2\t4\n", "'1,2,3' is read as one id"),
        ("user,item\nJosé,a\n".encode() + "José,b\n".encode("cp1252"), "mixes encodings"),
        ("user,item\n[deleted],a\n", "'[deleted]' is read as one user"),
        ("0,1,2\n10,20,5\n", "numbers the columns"),
        (rated([-1, 8, 10, -1]), "-1 is read as a low rating"),
        (rated([1, 4, 7, 7] * 25), "reach only 7"),
        ("user,item,time\nu,a,1.71051E+12\n", "look rounded"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_doubtful_readings_draw_one_warning(content, warning, write):
    [given] = read_log(write(content)).reading.warnings
    assert warning in given


def test_times_in_single_precision_draw_a_warning():
    table = pd.DataFrame({"user": [1], "item": 2, "time": 1.7e9}).astype({"time": "float32"})
    assert "32-bit" in read_log(table).reading.warnings[0]


def test_unexplained_and_unknown_events(write):
    [warning] = read_log(write(EVENTS)).reading.warnings
    assert "'refund' (1)" in warning
    assert "--like-events" in warning
    with pytest.raises(InputError, match=r"no event 'buy'.*'purchase'"):
        read_log(write(EVENTS), like_events=["buy"])


def test_models_see_the_latest_of_a_pair(write, rows):
    log = read_log(write("u,a,1,1700000009\nu,a,5,1700000001\nv,a,4,1700000001\n"))
    assert (len(log), log.reading.repeats) == (3, 1)
    assert [row[:3] for row in rows(log.latest)] == [("u", "a", 1), ("v", "a", 4)]


def test_inspect(write, capsys):
    path = write("user,item,rating,date\nu,a,5,2024-01-01\n,a,5,\nv,b,1,2024-03-01\nv,b,2,\n")
    inspect_command(path, json=True, reading=ReadOptions(like_above=1))
    printed = capsys.readouterr()
    expected = {"rows": 4, "skipped": 1, "users": 2, "items": 2, "repeats": 1, "density": 0.5}
    expected |= {"has_ratings": True, "has_times": True, "whole_day_times": True}
    assert expected.items() <= json.loads(printed.out).items()
    assert "no user: 1" in printed.err
    text = str(inspect(path))
    for part in ("2024-01-01 00:00:00 to 2024-03-01", "50% of", "Rows without a time: 1"):
        assert part in text
