"""Runs a campaign: each step that the planner yields goes to the log, the runner and the disk."""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from nvmelab import __version__
from nvmelab.execution import folder as campaign_folder
from nvmelab.execution import resuming
from nvmelab.execution.display import Display
from nvmelab.execution.interrupts import Interrupts
from nvmelab.execution.outcomes import loaders, read_outcome
from nvmelab.execution.records import bare_record, full_record
from nvmelab.execution.runner import Runner, RunnerEndedError
from nvmelab.execution.stored_runs import history_of, stored_runs
from nvmelab.execution.wording import duration, point_names
from nvmelab.model.campaign import CAMPAIGN_FILE, Campaign, Status, invocations, read_campaign
from nvmelab.model.errors import Exit, InputError
from nvmelab.model.plan import Plan
from nvmelab.model.step import Outcome, Slot, Step
from nvmelab.planning import survey
from nvmelab.planning.forecast import forecast, is_long
from nvmelab.planning.history import History
from nvmelab.planning.lab import Lab
from nvmelab.planning.points import plan_points
from nvmelab.planning.schedule import HostsStuckError, Schedule, Steps


class _StoppedError(Exception):
    """The user asked for it."""


class CampaignRun:
    """One invocation of `nvmelab run`."""

    def __init__(self, plan: Plan, lab: Lab, folder: Path, *, shrink: bool) -> None:
        self.plan, self.lab, self.folder, self.shrink = plan, lab, folder, shrink
        self.history = History()
        self.display = Display()
        self.interrupts = Interrupts()
        self._plan_points()

    def _plan_points(self) -> None:
        self.points, self.fitted = plan_points(self.plan, self.lab, shrink=self.shrink)
        self._by_id = {each.id: each for each in self.points}
        self._names = point_names([each.point for each in self.points])

    def run(self, on_started: Callable[[], None] = lambda: None) -> Exit:
        """`on_started` is called once every host has passed its checks."""
        hosts = survey.hosts_of(self.points, self.lab)
        with campaign_folder.held(self.folder), self.interrupts.caught():
            stored = read_campaign(self.folder) if (self.folder / CAMPAIGN_FILE).exists() else None
            if stored and not self.shrink:  # What --fit makes of a plan depends on the hosts.
                resuming.refuse_changes(
                    self.folder, stored, [each.point for each in self.points], self.lab
                )
            with Runner(self.lab, hosts) as self._runner:
                self.interrupts.on_first = self._runner.cut_short
                try:
                    self._open(stored)
                    on_started()
                    self.display = Display()  # Standard error may be another by now.
                    well = self._measure()
                except _StoppedError:
                    well = False
                except RunnerEndedError:
                    self.display.say("The runner was killed. Run the same command to resume.")
                    well = False
                finally:
                    self.interrupts.on_first = None
        return Exit.DONE if well and self._runner.restored else Exit.FAILED

    def _open(self, stored: Campaign | None) -> None:
        """Checks the hosts, and writes nothing to the campaign unless they pass."""
        self.display.say("Booting the guests." if self.lab.rig.vm else "Checking the hosts.")
        with tempfile.TemporaryDirectory(prefix="nvmelab-") as temporary:
            surveyed = Path(temporary, "survey")
            checks = [self._check(survey.survey_step(self.points, self.lab), surveyed)]
            for step in survey.external_check_steps(self.points, self.lab):
                checks.append(self._check(step, Path(temporary, str(len(checks)))))
            points = tuple(each.point for each in self.points)
            if stored:
                resuming.refuse_changes(self.folder, stored, points, self.lab)
            if not stored:
                campaign = Campaign(
                    nvmelab=__version__,
                    origin="emulated" if self.lab.is_emulated else "measured",
                    plan=self.plan.name,
                    description=self.plan.description,
                    fitted=tuple(self.fitted),
                    rig=resuming.stored_rig(self.lab.rig),
                    points=points,
                )
                campaign_folder.write_campaign(self.folder, campaign)
            self._close_killed_runs()
            self._invocation = campaign_folder.keep_inventory(self.folder, surveyed)
        earlier = campaign_folder.read_log(self.folder)
        self.history = history_of(stored_runs(self.folder, points))
        resuming.recall_states(self.history, earlier, self.lab)
        self._step_number = earlier[-1][0].number if earlier else 0
        for step, outcome in checks:
            self._log_outcome(self._log_step(step), outcome)
        for change in self.fitted:
            self.display.say(f"Fitted: {change}.")

    def _check(self, step: Step, folder: Path) -> tuple[Step, Outcome]:
        outcome = self._execute(step, folder)
        if outcome.interrupted:
            raise _StoppedError
        self.lab.learn(outcome.facts)
        if problems := [*outcome.errors, *survey.core_problems(self.lab)]:
            listed = "".join(f"\n  {problem}" for problem in problems)
            raise InputError(f"The rig '{self.lab.rig.name}' is not ready for this plan:{listed}")
        self._plan_points()  # Cores, addresses and namespace numbers follow from what was learnt.
        return step, outcome

    def _close_killed_runs(self) -> None:
        invocation = max(invocations(self.folder), default=1)
        for slot in campaign_folder.unfinished_slots(self.folder):
            if slot.point not in self._by_id:  # It is in a copy of a point's folder.
                continue
            point = self._by_id[slot.point].point
            run = bare_record(
                point, slot, invocation, "interrupted", "nvmelab was killed during the run"
            )
            campaign_folder.finish_run(self.folder, run)

    def _measure(self) -> bool:
        self._schedule = Schedule(self.points, self.lab, self.history)
        ahead = forecast(self.points, self.lab, self.history)
        self.display.expect(ahead)
        runs = sum(step.kind == "measure" for step in ahead)
        kept = sum(map(len, self.history.results.values()))
        self.display.say(
            (f"Resuming: {kept} runs are kept. " if kept else "")
            + f"{runs} runs to go, with {duration(sum(step.load_s for step in ahead))} of load."
        )
        try:
            with self.display.bar():
                if is_long(ahead) and not self._follow(self._schedule.trials()):
                    self.display.say("Nothing was measured, because a stack failed its trial.")
                else:
                    self._follow(self._schedule.steps())
        except HostsStuckError as error:
            self.display.say(f"The campaign cannot go on: {error}.")
        except _StoppedError:
            pass
        self.interrupts.on_first = None
        closed = self._take(survey.close_step(self.points, self.lab)).ok
        lacking = sum(not self.history.enough(each.id, each.settings).stop for each in self.points)
        if lacking:
            self.display.say(
                f"{lacking} of {len(self.points)} points lack runs. Run the same command to resume."
            )
        return closed and not lacking

    def _follow(self, steps: Steps) -> bool:
        try:
            step = next(steps)
            while not self.interrupts.seen:
                outcome = self._take(step)
                if not outcome.interrupted:
                    step = steps.send(outcome)
        except StopIteration as end:
            return bool(end.value)
        raise _StoppedError

    def _take(self, step: Step) -> Outcome:
        step = self._log_step(step)
        slot = step.run
        folder = self.folder / "steps" / str(step.number)
        if slot and step.kind == "measure":
            folder = campaign_folder.unfinished_folder(self.folder, slot)
        self.display.begin(step, self._names[slot.point] if slot else "")
        outcome = self._execute(step, folder)
        self.display.end(step, outcome.seconds)
        if slot and (step.kind == "measure" or not outcome.ok):
            outcome = self._end_run(slot, outcome, folder)
        elif outcome.errors:
            self.display.say(
                f"{step.kind} failed: {'; '.join(outcome.errors)}. Its logs are in {folder}"
            )
        elif not loaders(step):
            shutil.rmtree(folder, ignore_errors=True)
        self.history.add_step(step, outcome)
        self._log_outcome(step, outcome)
        return outcome

    def _execute(self, step: Step, folder: Path) -> Outcome:
        started = time.monotonic()
        ended_well = self._runner.execute(step, folder)
        if self.interrupts.seen and not ended_well and step.kind != "close":
            outcome = Outcome(interrupted=True)
        else:
            runtime_s = (
                self._by_id[step.run.point].settings.runtime_s
                if step.run and step.kind == "measure"
                else 0
            )
            outcome = read_outcome(step, folder, ended_well=ended_well, runtime_s=runtime_s)
        return replace(outcome, seconds=round(time.monotonic() - started, 2))

    def _end_run(self, slot: Slot, outcome: Outcome, folder: Path) -> Outcome:
        planned = self._by_id[slot.point]
        unfinished = campaign_folder.unfinished_folder(self.folder, slot)
        if folder != unfinished and folder.exists():  # The logs of the step that it failed in.
            unfinished.parent.mkdir(parents=True, exist_ok=True)
            folder.rename(unfinished)
        status: Status = "interrupted" if outcome.interrupted else "ok" if outcome.ok else "failed"
        reason = "stopped by a signal" if outcome.interrupted else "; ".join(outcome.errors)
        run = bare_record(planned.point, slot, self._invocation, status, reason)
        if outcome.ok:
            run = full_record(run, planned, self._schedule, outcome, unfinished)
            if run.status != "ok":
                outcome = replace(outcome, errors=(run.reason,), iops=None)
        self.history.add_run(slot, outcome.iops)
        result = f"{outcome.iops:,.0f} IOPS" if outcome.iops else f"{run.status}: {run.reason}"
        adaptive = outcome.ok and planned.settings.precision_pct
        if adaptive and (decision := self.history.enough(slot.point, planned.settings)).stop:
            run = replace(run, stop=decision.reason, converged=decision.converged)
            result += f"; {decision.reason}"
        final = campaign_folder.finish_run(self.folder, run)
        logs = f". Its logs are in {final}" if run.status == "failed" else ""
        self.display.end_run(f"{self._names[slot.point]}, repeat {slot.repeat}: {result}{logs}")
        if adaptive:
            self.display.expect(forecast(self.points, self.lab, self.history))
        return outcome

    def _log_step(self, step: Step) -> Step:
        self._step_number += 1
        step = replace(step, number=self._step_number)
        campaign_folder.log(self.folder, step)
        return step

    def _log_outcome(self, step: Step, outcome: Outcome) -> None:
        kept = replace(outcome, number=step.number, facts=resuming.units_written(outcome.facts))
        campaign_folder.log(self.folder, kept)
