import pytest

from rowcast.models.errors import RecipeError
from rowcast.training.recipe import BUILT_INS, built_in, read_recipe

VALID = """
name = "demo"
features = [{ name = "a" }, { name = "b" }]
target = { name = "y" }
strategies.linear.kind = "linear"
"""


@pytest.mark.parametrize("baseline", [False, True])
@pytest.mark.parametrize("name", BUILT_INS)
def test_a_recipe_survives_being_written(tmp_path, name, baseline):
    recipe = built_in(name, baseline)
    (tmp_path / "copy.toml").write_text(recipe.to_toml())
    assert read_recipe(tmp_path / "copy.toml") == recipe


def test_a_recipe_saved_by_notepad_finds_its_data_beside_it(tmp_path):
    (tmp_path / "r.toml").write_text(VALID + 'data.file = "rows.csv"', "utf-8-sig", newline="\r\n")
    assert read_recipe(tmp_path / "r.toml").data.file == str(tmp_path / "rows.csv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"demo"', '"Demo Model"', "lower-case"),
        ('"demo"', "demo", "line 2"),
        ('"b"', '"Sale Price"', "sale_price"),
        ('"b"', '"y"', "two columns answer to the name 'y'"),
        ('"b" }', '"b", minimun = 0 }', "features.1.minimun"),
        ('"b" }', '"b", minimum = nan }', "finite"),
        ('= "linear"', '= "forest"', "'network'"),
        ("strategies.linear", 'strategies."a.b"', "lower-case"),
        ("target =", 'default_strategy = "nn"\ntarget =', "one of: linear"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    (tmp_path / "r.toml").write_text(VALID.replace(old, new))
    with pytest.raises(RecipeError, match=message):
        read_recipe(tmp_path / "r.toml")
