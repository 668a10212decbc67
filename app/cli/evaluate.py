"""`rowcast evaluate`: versions and strategies side by side on one labelled file."""

from pathlib import Path

from rowcast.app.cli.display import print_scores, say
from rowcast.models.errors import InvalidInputError
from rowcast.models.scores import predict_outputs, score
from rowcast.models.store.store import Store
from rowcast.models.tables.files import read_whole
from rowcast.models.tables.labelled import expected_columns, read_labelled


def run(root: Path, name: str, file: Path, versions: list[int], encoding: str | None) -> None:
    store = Store(root)
    live = store.live(name)
    models = [store.load(name, version) for version in sorted({*(versions or [live, store.versions(name)[-1]])})]
    table = read_whole(file, expected_columns(models[0].features, models[0].target), encoding)
    results: list[tuple[dict[str, object], dict[str, float]]] = []
    notes: dict[str, None] = {}
    for model in models:
        # What really happened may lie beyond the bounds that predictions keep to.
        target = model.target.model_copy(update={"minimum": None, "maximum": None})
        rows = read_labelled(table, model.features, target)
        if not len(rows):
            raise InvalidInputError(f"{file} has no rows with a {model.target.name} to score against.")
        notes |= dict.fromkeys(rows.notes)
        if rows.classes is not None and (unknown := int((rows.classes < 0).sum())):
            known = ", ".join(map(repr, target.classes))
            notes[
                f"Version {model.version} knows only {known}. Rows of other classes count as missed: {unknown:,}."
            ] = None
        for strategy in model.predictors:
            labels = {"version": f"{model.version}{' (live)' * (model.version == live)}", "strategy": strategy}
            scores = score(predict_outputs(model, rows.x, strategy), rows.values, rows.classes)
            results.append(({**labels, "rows": len(rows)}, scores))
    for note in notes:
        say(note)
    print_scores(results)
