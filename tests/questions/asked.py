"""Asks the questions of some points, without the rest of page one."""

from nvmelab.checks.doubts import with_doubts
from nvmelab.model.dataset import Dataset
from nvmelab.questions.question import Study, questions


def answers(source, kind=object, **tables):
    if isinstance(source, Dataset):
        study = Study(with_doubts(source), source, tables)
    else:
        study = Study(source, None, tables)
    asked = (question for question in questions() if isinstance(question, kind))
    return [finding for question in asked for finding in question.findings(study)]


def said(source, kind=object, **tables):
    return [finding.sentence for finding in answers(source, kind, **tables)]
