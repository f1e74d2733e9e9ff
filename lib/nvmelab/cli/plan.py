"""`nvmelab plan`."""

from nvmelab.cli.run import Assignments, Fit, PlanName, RigName


def plan(
    plan: PlanName, rig: RigName = None, assignments: Assignments = None, fit: Fit = False
) -> None:
    """Say on one page what a run would do and destroy. No host is asked."""
    from nvmelab.execution.plan_notes import fitted_lines
    from nvmelab.execution.preview.summary import summarise
    from nvmelab.execution.run.invocation import read_invocation
    from nvmelab.planning.spec.points import plan_points, remarks

    call = read_invocation(plan, rig, assignments or (), fit=fit)
    points, fitted = plan_points(call.plan, call.lab, shrink=fit)
    notes = [*call.notes, *remarks(points, call.lab), *fitted_lines(fitted)]
    print(*summarise(call.plan, points, call.lab, call.asked.request.overrides, notes), sep="\n")
