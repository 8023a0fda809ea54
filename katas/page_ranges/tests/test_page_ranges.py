"""Each report, shrunk, beside the neighbours that a hasty fix would break. Then the other rules."""

from page_ranges import pages


def test_report_1_a_range_may_go_from_one_digit_to_two():
    """A user typed "1-3,5,8-12" and got none of the pages from 8 to 12."""
    assert pages("9-10", 20) == [9, 10]


def test_a_range_may_be_written_backwards():
    assert pages("4-2", 20) == [2, 3, 4]
    assert pages("10-9", 20) == [9, 10]


def test_report_2_high_pages_come_after_low_ones():
    """A user typed "2,6-7,30-33" and got pages 32 and 33 first."""
    assert pages("2,32", 40) == [2, 32]


def test_pages_are_sorted_whatever_the_order_of_the_parts():
    assert pages("5,1-2", 7) == [1, 2, 5]


def test_a_page_that_is_named_twice_is_printed_once():
    assert pages("1-3,2-4", 7) == [1, 2, 3, 4]


def test_report_3_a_space_may_follow_a_dash():
    """A user typed "1, 3 - 4, 7 - , 2" and the dialog crashed."""
    assert pages("7- ", 9) == [7, 8, 9]


def test_a_space_may_follow_a_dash_in_the_middle_of_a_list():
    assert pages("7- ,2", 9) == [2, 7, 8, 9]


def test_a_number_is_one_page():
    assert pages("3", 7) == [3]


def test_a_number_and_a_dash_go_to_the_end():
    assert pages("6-", 7) == [6, 7]


def test_pages_after_the_last_are_left_out():
    assert pages("6-9", 7) == [6, 7]
