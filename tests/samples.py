"""Rows and tables that several tests use."""

import csv
import random

from tests.processes import ROOT

BOSTON, IRIS = ROOT / "training/data/boston.csv", ROOT / "training/data/iris.csv"

FLOWER = {"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2}
HOUSE = {"crim": 0.00632, "zn": 18, "indus": 2.31, "chas": 0, "nox": 0.538, "rm": 6.575, "age": 65.2, "dis": 4.09}
HOUSE |= {"rad": 1, "tax": 296, "ptratio": 15.3, "b": 396.9, "lstat": 4.98}
FLAT = {"area": 70.5, "2nd_floor": True, "district": "Süd", "age": 20}

# Every model of the `store` fixture, with a valid row and its strategies.
MODELS = {
    "house-price": (HOUSE, ["linear", "nn"]),
    "iris-species": (FLOWER, ["nn", "rule"]),
    "iris-price": (FLOWER, ["hybrid", "rule", "nn"]),
    "rent": (FLAT, ["linear", "blend", "trees", "nn"]),
    "grade": (FLAT, ["linear", "blend", "trees", "nn"]),
}


def write_flats(path, rows=120, seed=0):
    """A user's table: an identifier, a yes/no column, categories, blanks in `Age`, and two possible targets."""
    chance = random.Random(seed)
    with path.open("w", newline="", encoding="utf-8") as stream:
        table = csv.writer(stream)
        table.writerow(["Id", "Area", "2nd floor", "District", "Age", "Rent", "Grade"])
        for number in range(1, rows + 1):
            area, upstairs, age = round(chance.uniform(25, 140), 1), chance.random() < 0.5, chance.randint(0, 80)
            district, premium = chance.choice([("Nord", 0), ("Süd", 150), ("=Mitte", 400)])
            rent = round(300 + 9 * area + premium + 40 * upstairs - 2 * age + chance.gauss(0, 30))
            grade = "<b>high</b>" if rent > 1400 else "=low" if rent < 900 else "中"
            cells = [area, "yes" if upstairs else "no", district, "NA" if number % 17 == 0 else age]
            table.writerow([number, *cells, rent, grade])
    return path
