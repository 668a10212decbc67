"""A table as a data scientist would hand it to a learner that takes neither dates nor blank categories."""

import pandas as pd

_DATE = r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}"


def kinds_of(frame):
    """The names of the columns of dates, and of categories."""
    texts = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    dates = [name for name in texts if frame[name].dropna().astype(str).str.match(_DATE).all()]
    return dates, [name for name in texts if name not in dates]


def prepared(frame, dates, categories):
    columns = {name: frame[name] for name in frame if name not in dates}
    for name in categories:
        columns[name] = frame[name].fillna("")
    for name in dates:
        times = pd.to_datetime(frame[name]).dt
        parts = {"year": times.year, "month": times.month, "day": times.day, "weekday": times.weekday}
        parts |= {"hour": times.hour, "days": (times.normalize() - pd.Timestamp(0)).dt.days}
        columns |= {f"{name} {part}": values for part, values in parts.items()}
    return pd.DataFrame(columns)
