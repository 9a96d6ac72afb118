"""What a study has found, in a sentence or two for each condition."""

from dataclasses import dataclass

from noisylab.reports.comparisons import Difference, reference_for
from noisylab.reports.study_results import SeedGroup, StudyResults, ranked
from noisylab.reports.tables import percent
from noisylab.spaces.labels import label


@dataclass(frozen=True)
class Answer:
    condition: str
    winner: SeedGroup | None
    text: str  # it goes on from the winner's name

    def __str__(self) -> str:
        return f"{self.winner.name} {self.text}" if self.winner else self.text


def answers(study: StudyResults) -> list[Answer]:
    return [_answer(study, rivals) for rivals in study.conditions]


def _answer(study: StudyResults, rivals: list[SeedGroup]) -> Answer:
    condition, order = label(rivals[0].condition), ranked(rivals, "objective" if study.validated else study.headline)
    if not order:
        return Answer(condition, None, "No setting has completed all its seeds.")
    winner, so_far = order[0], " so far" if any(rival.unfinished for rival in rivals) else ""
    score = f"{percent(*winner.spread(study.headline))}% ({study.measure})"
    if len(rivals) == 1:
        return Answer(condition, winner, f"is the only setting, and reaches {score}.")
    if study.validated:
        text = f"{'leads so far' if so_far else 'won'} by validation score, and reaches {score}."
    else:
        text = f"is highest{so_far}, at {score}; without a validation split, nothing is picked."
    reference = reference_for(winner, rivals, study.space.reference)
    sentences = [text, _against_reference(winner, reference, study.headline)]
    if len(order) > 1:
        sentences.append(_against_runner_up(winner, order[1], order[1] is reference, study.headline))
    return Answer(condition, winner, " ".join(sentences))


def _against_reference(winner: SeedGroup, reference: SeedGroup | None, metric: str) -> str:
    if reference is None:
        return "It is the reference."
    gap = Difference.between(winner, reference, metric)
    if not gap.gaps:
        return f"The reference, {reference.name}, has completed no seed."
    interval = f" (95% interval {gap.interval})" if len(gap.gaps) > 1 else ""
    return f"That is {gap.points} points against the reference, {reference.name}{interval}."


def _against_runner_up(winner: SeedGroup, second: SeedGroup, is_reference: bool, metric: str) -> str:
    gap = Difference.between(winner, second, metric)
    if len(gap.gaps) < 2:
        return f"One seed cannot tell it from the runner-up, {second.name}."
    figures = "" if is_reference else f" ({gap.points}; interval {gap.interval})"
    if not gap.is_clear:
        return f"The {len(gap.gaps)} seeds cannot tell it from the runner-up, {second.name}{figures}."
    side = "ahead of" if gap.mean > 0 else "behind"
    return f"By this accuracy, the {len(gap.gaps)} seeds put it clearly {side} the runner-up, {second.name}{figures}."
