"""Says so first, where a whole study measured memory and no drive."""

from collections.abc import Iterator

from nvmelab.analysis.conditions import NOT_THE_DEVICE, doubted_by
from nvmelab.questions.question import Finding, Question, Study


class Memory(Question):
    order = 0
    notebook = "09-validity"

    def findings(self, study: Study) -> Iterator[Finding]:
        if is_of_memory(study):
            ids = list(study.points.loc[study.points["repeats"] != 0, "point"])
            text = (
                "Few of the I/Os reached a drive, so these results are of memory and the file "
                "system, and do not show what the drive can do."
            )
            yield Finding(text, len(ids), ids, y=["iops", "bw_mibps", "lat_mean_us"])


def is_of_memory(study: Study) -> bool:
    """Such points are sound only if the dataset has no others."""
    return bool(doubted_by(study.points, NOT_THE_DEVICE).any())
