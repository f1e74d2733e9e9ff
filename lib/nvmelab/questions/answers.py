"""The answers that belong to one notebook."""

import pandas as pd

from nvmelab.model.dataset import Dataset
from nvmelab.questions.question import Finding, Study, questions


def answers(data: Dataset, points: pd.DataFrame, notebook: str) -> list[Finding]:
    """Those of the notebook's own questions, each with its `sentence`, `value` and `points`.

    >>> data = nvmelab.load("optane-2018")
    >>> [round(each.value, 2) for each in answers(data, data.points, "04-latency")]
    [0.44]
    """
    study = Study(points, data)
    asked = (question for question in questions() if question.notebook == notebook)
    return [finding for question in asked for finding in question.findings(study)]
