"""A plan's own calls to SPDK's target. They may tune it, and may not reach a drive or a host."""

from typing import Any

from nvmelab.model.errors import InputError, suggestion
from nvmelab.model.plan import Options
from nvmelab.model.secrets import is_secret

Rpc = tuple[str, dict[str, Any]]

# Each method that may be called, with those of its parameters that may not be given.
_ALLOWED = {
    "accel_assign_opc": (),
    "accel_set_options": (),
    "bdev_nvme_set_options": (),
    "bdev_set_options": ("bdev_auto_examine",),  # A volume manager could claim a drive.
    "bdev_set_qos_limit": (),
    "framework_monitor_context_switch": (),
    "framework_set_scheduler": ("name",),  # The key `reactors` gives it.
    "iobuf_set_options": (),
    "log_set_level": (),
    "log_set_print_level": (),
    "nvmf_set_config": ("admin_cmd_passthru", "passthru_identify_ctrlr"),
    "nvmf_set_crdt": (),
    "nvmf_set_max_subsystems": (),
    "scheduler_set_options": (),
    "sock_impl_set_options": (),
    "sock_set_default_impl": (),
}


def check_call(name: str, value: object, place: str) -> None:
    method, *parameters = name.split(".")
    if method not in _ALLOWED:
        raise InputError(
            f"{place}: {method} is not among the calls that only tune the target. "
            f"{suggestion(method, list(_ALLOWED))}"
        )
    if parameters[:1] and parameters[0] in _ALLOWED[method]:
        raise InputError(f"{place}: nvmelab sets this itself, from the plan's keys and the rig.")
    if len(parameters) != 1 or not (parameters[0].isascii() and parameters[0].isidentifier()):
        raise InputError(f"{place}: write target_rpcs.{method}.PARAMETER = VALUE.")
    if is_secret(parameters[0], value):
        raise InputError(f"{place}: the calls are stored with each run, so none can hold a secret.")


def calls_of(options: Options) -> dict[str, dict[str, Any]]:
    """The parameters of each method."""
    calls: dict[str, dict[str, Any]] = {}
    for name, value in options.items():
        method, _, parameter = name.partition(".")
        calls.setdefault(method, {})[parameter] = value
    return calls
