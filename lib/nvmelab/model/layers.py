"""The layers among which a profile divides a host's busy time.

datasets/campaign/layers.toml says which functions belong to each.
"""

from nvmelab.model.columns import Column

IDLE = "idle"  # No layer: a CPU that sleeps is not busy.
POLLING, OTHER_PROGRAMS, UNMAPPED = "polling", "other_programs", "unmapped"
# From the top of the stack to the wire, and then what belongs to no place in it.
LAYERS = {
    "application": "Application",
    "system_call": "System call",
    "block": "Block",
    "nvme_driver": "NVMe driver",
    "target": "Target",
    "network": "TCP/IP or RDMA",
    "nic_driver": "NIC driver",
    "copy": "Copy and checksum",
    "scheduler": "Scheduler",
    POLLING: "Idle polling",
    OTHER_PROGRAMS: "Other programs",
    UNMAPPED: "Unmapped",
}
LAYER_COLUMNS = {
    name: Column(f"{name}_us", "result", label, "µs", "lower") for name, label in LAYERS.items()
}
# With more than this unmapped, a profile is warned of and gives no finding.
MOST_UNMAPPED_PCT = 10
