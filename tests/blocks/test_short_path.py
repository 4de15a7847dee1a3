import pytest

from flowstudio.blocks.text import short_path


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("reports/totals.xlsx", "reports/totals.xlsx"),
        ("/home/ada/Documents/shop/orders.csv", "…/shop/orders.csv"),
        ("C:\\Users\\Ada\\Documents\\shop\\orders.csv", "…\\shop\\orders.csv"),
        ("in/a very long name for one small file.csv", "…/a very long name for one small file.csv"),
        ("a very long name for one small file.csv", "a very long name for one small file.csv"),
    ],
)
def test_a_long_path_on_a_card_keeps_its_end(path, shown):
    assert short_path(path) == shown
